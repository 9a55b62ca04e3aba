import java.math.BigDecimal;
import java.util.List;

/** A map that shows the decimals that it is given. */
public class Digits {
  record Row(BigDecimal x, List<BigDecimal> list) {}

  record Out(String text) {}

  static Out of(Row row) {
    return new Out(row.x() + " " + row.list());
  }
}
