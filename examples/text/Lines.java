import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.en.EnglishAnalyzer;
import org.apache.lucene.analysis.tokenattributes.CharTermAttribute;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.Ragged;
import org.pybridge.RowSource;
import org.pybridge.Tensor;

/** Lines of text, tokenised and stemmed by Lucene, and labelled with the file they come from. */
public final class Lines implements RowSource {
  private record Line(String text, int file) {}

  private final Analyzer analyzer = new EnglishAnalyzer();
  private final List<Line> lines = new ArrayList<>();
  private final int buckets;

  /** Every fifth distinct line is held out. Words are hashed, so workers share no vocabulary. */
  public Lines(List<Path> files, int buckets, boolean training) throws IOException {
    this.buckets = buckets;
    for (int file = 0; file < files.size(); file++) {
      List<String> texts =
          Files.readAllLines(files.get(file)).stream().map(String::strip).distinct().toList();
      for (int i = 0; i < texts.size(); i++) {
        if ((i % 5 != 0) == training) {
          lines.add(new Line(texts.get(i), file));
        }
      }
    }
  }

  @Override
  public long size() {
    return lines.size();
  }

  @Override
  public void fill(long[] rows, long seed, Batch batch) throws IOException {
    Tensor labels = batch.empty("label", DType.INT64, rows.length);
    Ragged tokens = batch.ragged("tokens", DType.INT64);
    Ragged columns = batch.ragged("columns", DType.INT64);
    Ragged counts = batch.ragged("counts", DType.FLOAT32);
    List<String> texts = new ArrayList<>();
    for (int i = 0; i < rows.length; i++) {
      Line line = lines.get((int) rows[i]);
      int[] words = tokenise(line.text());
      labels.putLong(i, line.file());
      texts.add(line.text());
      tokens.add(words);
      addCounts(words, columns, counts);
    }
    batch.putStrings("text", texts);
  }

  private int[] tokenise(String text) throws IOException {
    IntStream.Builder words = IntStream.builder();
    try (TokenStream stream = analyzer.tokenStream("text", text)) {
      CharTermAttribute term = stream.addAttribute(CharTermAttribute.class);
      stream.reset();
      while (stream.incrementToken()) {
        words.add(Math.floorMod(term.toString().hashCode(), buckets));
      }
      stream.end();
    }
    return words.build().toArray();
  }

  /** Adds a row of a CSR matrix, whose columns must be sorted and distinct. */
  private static void addCounts(int[] words, Ragged columns, Ragged counts) {
    var tally = new TreeMap<Integer, Float>();
    for (int word : words) {
      tally.merge(word, 1f, Float::sum);
    }
    int[] distinct = tally.keySet().stream().mapToInt(Integer::intValue).toArray();
    float[] times = new float[distinct.length];
    for (int i = 0; i < distinct.length; i++) {
      times[i] = tally.get(distinct[i]);
    }
    columns.add(distinct);
    counts.add(times);
  }

  @Override
  public void close() {
    analyzer.close();
  }
}
