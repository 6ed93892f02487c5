import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import org.apache.kafka.tools.DumpLogSegments;

/** Runs kafka-dump-log on each line of a file of arguments, in one JVM, and prints the transcript. */
public class DumpEach {
  public static void main(String[] args) throws IOException {
    System.setOut(new PrintStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)), false, StandardCharsets.UTF_8));
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      System.out.println("$ kafka-dump-log " + line);
      try {
        DumpLogSegments.main(line.split(" "));
      } catch (Exception | OutOfMemoryError e) {
        System.out.println("$ threw " + e);
      }
    }
    System.out.flush();
  }
}
