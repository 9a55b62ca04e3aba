import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.pybridge.Shard;

/** Documents of any length in Avro files, packed end to end into sequences of one length. */
public final class Documents {
  /** Follows each document. The other tokens are bytes. */
  private static final int END = 256;

  record Sequence(int[] tokens) {}

  private Documents() {}

  /** Each worker packs its own files. Fewer than {@code length} tokens are left over at its end. */
  public static Stream<Sequence> packed(Shard shard, Path folder, int length) throws IOException {
    List<Path> files;
    try (Stream<Path> listed = Files.list(folder)) {
      files = new ArrayList<>(listed.sorted().toList());
    }
    if (shard.shuffled()) {
      Collections.shuffle(files, new Random(shard.seed()));
    }
    Packer packer = new Packer(length);
    return shard.select(files).stream().flatMap(Documents::read).mapMulti(packer::pack);
  }

  private static Stream<GenericRecord> read(Path file) {
    try {
      var in = new DataFileReader<GenericRecord>(file.toFile(), new GenericDatumReader<>());
      return StreamSupport.stream(in.spliterator(), false).onClose(() -> close(in));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void close(DataFileReader<?> reader) {
    try {
      reader.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static final class Packer {
    /** pybridge copies an example as it reads it, so one serves for all. */
    private final Sequence sequence;

    private int filled;

    Packer(int length) {
      sequence = new Sequence(new int[length]);
    }

    void pack(GenericRecord document, Consumer<Sequence> out) {
      for (Object token : (List<?>) document.get("tokens")) {
        add((Integer) token, out);
      }
      add(END, out);
    }

    private void add(int token, Consumer<Sequence> out) {
      sequence.tokens[filled++] = token;
      if (filled == sequence.tokens.length) {
        out.accept(sequence);
        filled = 0;
      }
    }
  }
}
