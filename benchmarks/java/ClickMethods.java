/** A map and a filter for the clicks table. They do next to nothing, so the time is pybridge's. */
public class ClickMethods {
  record Three(float f0, float f1, long c0) {}

  record Two(float ratio, long bucket) {}

  record One(float f0) {}

  static Two map(Three row) {
    return new Two(row.f0 * row.f1, row.c0 & 7);
  }

  static boolean half(One row) {
    return row.f0 > 0;
  }
}
