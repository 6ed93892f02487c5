import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.util.JsonFormat;
import java.io.BufferedWriter;
import java.io.File;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.common.record.internal.FileRecords;

/** Prints the framed values of a segment as JSON, with the format's own library: Decode SCHEMA_FILE SEGMENT. */
public class Decode {
    interface Printer {
        void print(ByteBuffer value, Writer out) throws Exception;
    }

    static Printer avro(String text) {
        var reader = new GenericDatumReader<Object>(new Schema.Parser().parse(text));
        return new Printer() {
            BinaryDecoder decoder;
            Object datum;

            public void print(ByteBuffer value, Writer out) throws Exception {
                int start = value.arrayOffset() + value.position() + 5;
                decoder = DecoderFactory.get().binaryDecoder(value.array(), start, value.remaining() - 5, decoder);
                datum = reader.read(datum, decoder);
                out.write(datum.toString());
            }
        };
    }

    /** The library cannot parse .proto text, so this takes one message of scalars. */
    static Printer protobuf(String text) throws Exception {
        var message = DescriptorProto.newBuilder().setName("Event");
        Pattern.compile("(\\w+) (\\w+) = (\\d+);").matcher(text).results().forEach(field -> message.addFieldBuilder()
            .setType(FieldDescriptorProto.Type.valueOf("TYPE_" + field.group(1).toUpperCase()))
            .setName(field.group(2)).setNumber(Integer.parseInt(field.group(3))));
        var file = FileDescriptorProto.newBuilder().setSyntax("proto3").addMessageType(message).build();
        var type = FileDescriptor.buildFrom(file, new FileDescriptor[0]).getMessageTypes().get(0);
        var json = JsonFormat.printer().omittingInsignificantWhitespace().preservingProtoFieldNames().alwaysPrintFieldsWithNoPresence();
        return (value, out) -> {
            value.position(value.position() + 6);
            out.write(json.print(DynamicMessage.parseFrom(type, CodedInputStream.newInstance(value))));
        };
    }

    public static void main(String[] args) throws Exception {
        String schema = Files.readString(Path.of(args[0]));
        Printer printer = args[0].endsWith(".avsc") ? avro(schema) : protobuf(schema);
        try (var log = FileRecords.open(new File(args[1]), false);
             var out = new BufferedWriter(new OutputStreamWriter(System.out, StandardCharsets.UTF_8), 1 << 16)) {
            for (var batch : log.batches()) {
                for (var record : batch) {
                    printer.print(record.value(), out);
                    out.write('\n');
                }
            }
        }
    }
}
