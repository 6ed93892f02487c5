import com.fasterxml.jackson.databind.*;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.*;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.*;

/**
 * Kafka's own clients, for brokers on loopback: Client BOOTSTRAP_SERVERS.
 *
 * <p>Each line of stdin is a JSON request, answered by one JSON line. harness/client.rs describes the requests.
 */
public class Client {
  static final ObjectMapper JSON = new ObjectMapper();
  static String bootstrap;
  static Admin admin;
  static Thread stream;
  static volatile boolean streaming;
  static volatile long streamed;

  public static void main(String[] args) throws Exception {
    bootstrap = args[0];
    admin = Admin.create(Map.of("bootstrap.servers", bootstrap));
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; System.out.flush()) {
      Object answer;
      try {
        answer = object("answer", answer(JSON.readTree(line)));
      } catch (Exception e) {
        answer = object("failure", causes(e));
      }
      System.out.println(JSON.writeValueAsString(answer));
    }
    Runtime.getRuntime().halt(0); // Closing a producer would abort its open transaction.
  }

  static Object answer(JsonNode request) throws Exception {
    String topic = request.path("topic").asText();
    var partition = new TopicPartition(topic, request.path("partition").asInt());
    var settings = new HashMap<String, String>();
    request.path("settings").properties().forEach(e -> settings.put(e.getKey(), e.getValue().asText()));
    return switch (request.get("do").asText()) {
      case "create" -> create(topic, request.get("partitions").asInt(), request.path("replicas").asInt(1), settings);
      case "produce" -> produce(partition, request.get("records"), settings);
      case "stream" -> stream(topic, request.get("keys").asInt(), request.get("per_second").asInt(), settings);
      case "stop-stream" -> { streaming = false; stream.join(5000); yield streamed; }
      case "consume" -> consume(partition, request.get("from"), settings);
      case "offsets" -> offsets(partition, request.get("timestamps"), settings);
      case "committed" -> committed(request.get("group").asText());
      case "commit" -> commit(request.get("group").asText(), partition, request.get("offset").asLong());
      case "partitions" -> partitions();
      case "settings" -> settings(topic);
      case "lead" -> lead(partition, request.get("node").asInt());
      case "add-user" -> addUser(request.get("user").asText(), request.get("password").asText(), topic);
      default -> throw new IllegalArgumentException(request.toString());
    };
  }

  static String create(String topic, int partitions, int replicas, Map<String, String> settings) throws Exception {
    var created = admin.createTopics(List.of(new NewTopic(topic, partitions, (short) replicas).configs(settings)));
    String id = created.topicId(topic).get().toString();
    try (var consumer = consumer(Map.of())) { // Only a partition whose log exists has an end offset.
      for (int p = 0; p < partitions; p++) consumer.endOffsets(List.of(new TopicPartition(topic, p)));
    }
    return id;
  }

  static List<Long> produce(TopicPartition to, JsonNode records, Map<String, String> settings) throws Exception {
    var producer = producer(settings);
    boolean transactional = settings.containsKey("transactional.id"), open = false;
    if (transactional) producer.initTransactions();
    var sent = new ArrayList<Future<RecordMetadata>>();
    for (JsonNode r : records) {
      if (r.isTextual()) {
        producer.flush();
        if (r.asText().equals("commit")) producer.commitTransaction();
        if (r.asText().equals("abort")) producer.abortTransaction();
        open &= r.asText().equals("flush");
        continue;
      }
      if (transactional && !open) { producer.beginTransaction(); open = true; }
      Long timestamp = r.hasNonNull("timestamp") ? r.get("timestamp").asLong() : null;
      sent.add(producer.send(new ProducerRecord<>(to.topic(), to.partition(), timestamp, bytes(r.path("key")), bytes(r.path("value")))));
    }
    producer.flush();
    var offsets = new ArrayList<Long>();
    for (var future : sent) offsets.add(future.get().offset());
    if (!open) producer.close();
    return offsets;
  }

  static boolean stream(String topic, int keys, int perSecond, Map<String, String> settings) {
    var producer = producer(settings);
    streaming = true;
    streamed = 0;
    stream = new Thread(() -> {
      long start = System.nanoTime();
      try {
        for (long n = 0; streaming; n++) {
          while (n > (System.nanoTime() - start) / 1e9 * perSecond) Thread.sleep(1);
          var record = new ProducerRecord<>(topic, ("key-" + n % keys).getBytes(), String.format("value-%094d", n).getBytes());
          producer.send(record, (metadata, error) -> { if (error == null) streamed++; });
        }
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      } finally {
        producer.close(Duration.ofSeconds(3));
      }
    });
    stream.start();
    return true;
  }

  static Object consume(TopicPartition partition, JsonNode from, Map<String, String> settings) {
    var records = new ArrayList<Object>();
    try (var consumer = consumer(settings)) {
      consumer.assign(List.of(partition));
      if (from.isNull()) consumer.seekToBeginning(List.of(partition)); else consumer.seek(partition, from.asLong());
      long position = from.asLong(-1), end = -1;
      String error = null;
      try {
        end = consumer.endOffsets(List.of(partition)).get(partition);
        for (long moved = System.nanoTime(); (position = consumer.position(partition)) < end; ) {
          for (var r : consumer.poll(Duration.ofMillis(100))) {
            var headers = new ArrayList<Object>();
            r.headers().forEach(h -> headers.add(object("key", h.key(), "value", h.value())));
            records.add(object("offset", r.offset(), "timestamp", r.timestamp(), "key", r.key(), "value", r.value(), "headers", headers));
          }
          if (consumer.position(partition) != position) moved = System.nanoTime();
          if (System.nanoTime() - moved > 15e9) throw new TimeoutException("the consumer is stuck");
        }
      } catch (RuntimeException e) {
        error = causes(e);
      }
      return object("records", records, "position", position, "end", end, "error", error);
    }
  }

  static List<Long> offsets(TopicPartition partition, JsonNode timestamps, Map<String, String> settings) {
    var offsets = new ArrayList<Long>();
    try (var consumer = consumer(settings)) {
      for (JsonNode timestamp : timestamps) {
        if (timestamp.asLong() == -2) offsets.add(consumer.beginningOffsets(List.of(partition)).get(partition));
        else if (timestamp.asLong() == -1) offsets.add(consumer.endOffsets(List.of(partition)).get(partition));
        else {
          var found = consumer.offsetsForTimes(Map.of(partition, timestamp.asLong())).get(partition);
          offsets.add(found == null ? null : found.offset());
        }
      }
    }
    return offsets;
  }

  static Map<String, Long> committed(String group) throws Exception {
    var offsets = new TreeMap<String, Long>();
    admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get()
        .forEach((partition, committed) -> { if (committed != null) offsets.put(partition.toString(), committed.offset()); });
    return offsets;
  }

  static boolean commit(String group, TopicPartition partition, long offset) throws Exception {
    admin.alterConsumerGroupOffsets(group, Map.of(partition, new OffsetAndMetadata(offset))).all().get();
    return true;
  }

  static Map<String, Object> partitions() throws Exception {
    var partitions = new TreeMap<String, Object>();
    var names = admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get();
    for (var topic : admin.describeTopics(names).allTopicNames().get().values()) {
      for (var p : topic.partitions()) {
        Integer leader = p.leader() == null || p.leader().id() < 0 ? null : p.leader().id();
        partitions.put(topic.name() + "-" + p.partition(), object("topic_id", topic.topicId().toString(),
            "leader", leader, "replicas", ids(p.replicas()), "isr", ids(p.isr())));
      }
    }
    return partitions;
  }

  static List<Integer> ids(List<Node> nodes) {
    return nodes.stream().map(Node::id).toList();
  }

  static Map<String, String> settings(String topic) throws Exception {
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    var own = new TreeMap<String, String>();
    for (var entry : admin.describeConfigs(List.of(resource)).all().get().get(resource).entries()) {
      if (entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG) own.put(entry.name(), entry.value());
    }
    return own;
  }

  /** One attempt to make a node the leader: it becomes the first replica, and is elected. True once it leads. */
  static boolean lead(TopicPartition partition, int node) throws Exception {
    var topic = admin.describeTopics(List.of(partition.topic())).allTopicNames().get().get(partition.topic());
    var now = topic.partitions().get(partition.partition());
    if (now.leader() != null && now.leader().id() == node) return true;
    var replicas = new ArrayList<>(ids(now.replicas()));
    replicas.remove(Integer.valueOf(node));
    replicas.add(0, node);
    admin.alterPartitionReassignments(Map.of(partition, Optional.of(new NewPartitionReassignment(replicas)))).all().get();
    admin.electLeaders(ElectionType.PREFERRED, Set.of(partition)).partitions().get();
    return false;
  }

  static boolean addUser(String user, String password, String topic) throws Exception {
    var info = new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096);
    admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(user, info, password))).all().get();
    var resource = new ResourcePattern(ResourceType.TOPIC, topic, PatternType.LITERAL);
    var entry = new AccessControlEntry("User:" + user, "*", AclOperation.WRITE, AclPermissionType.ALLOW);
    admin.createAcls(List.of(new AclBinding(resource, entry))).all().get();
    return true;
  }

  static KafkaProducer<byte[], byte[]> producer(Map<String, String> settings) {
    var all = new HashMap<String, Object>(Map.of("bootstrap.servers", bootstrap));
    all.putAll(settings);
    return new KafkaProducer<>(all, new ByteArraySerializer(), new ByteArraySerializer());
  }

  static KafkaConsumer<byte[], byte[]> consumer(Map<String, String> settings) {
    var all = new HashMap<String, Object>(Map.of("bootstrap.servers", bootstrap, "auto.offset.reset", "none",
        "fetch.max.wait.ms", "20", "default.api.timeout.ms", "30000"));
    all.putAll(settings);
    return new KafkaConsumer<>(all, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  static byte[] bytes(JsonNode text) {
    return text.isTextual() ? text.asText().getBytes(StandardCharsets.UTF_8) : null;
  }

  static String causes(Throwable e) {
    return e.getCause() == null ? e.toString() : e + ": " + causes(e.getCause());
  }

  static Map<Object, Object> object(Object... pairs) {
    var map = new LinkedHashMap<Object, Object>();
    for (int i = 0; i < pairs.length; i += 2) map.put(pairs[i], pairs[i + 1]);
    return map;
  }
}
