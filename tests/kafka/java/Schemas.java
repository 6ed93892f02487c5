import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.util.*;
import java.util.jar.JarFile;

/** Prints each message schema in Kafka's jars as a JSON line, with the name of its jar. */
public class Schemas {
  public static void main(String[] args) throws IOException {
    var json = new ObjectMapper().enable(JsonParser.Feature.ALLOW_COMMENTS);
    for (String path : System.getProperty("java.class.path").split(File.pathSeparator)) {
      String name = new File(path).getName();
      if (!name.startsWith("kafka") || !name.endsWith(".jar")) continue;
      try (var jar = new JarFile(path)) {
        for (var entry : Collections.list(jar.entries()))
          if (entry.getName().endsWith(".json"))
            System.out.println(json.writeValueAsString(Map.of("jar", name, "schema", json.readTree(jar.getInputStream(entry)))));
      }
    }
  }
}
