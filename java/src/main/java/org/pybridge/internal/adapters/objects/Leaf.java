package org.pybridge.internal.adapters.objects;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.RandomAccess;
import java.util.Set;
import java.util.stream.IntStream;
import org.pybridge.DType;
import org.pybridge.internal.adapters.values.Scalar;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.adapters.values.ValueType.Kind;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.memory.RawMemory;

/**
 * Copies the values of one column of one field, or the items of its lists. A declaration gives it
 * its type, or else the first value that is not null.
 */
final class Leaf {
  private static final String UNIT_REMEDY =
      "Give it one type in the source. For Avro, give the reader its TimeConversions.";

  private static final ValueType ANY_LIST = inLists(ValueType.OPEN, 1);

  private static final Set<Class<?>> BOXES =
      Set.of(Integer.class, Long.class, Float.class, Double.class);

  final Field field;
  final String name;
  private final Collector collector;
  ColumnBuilder builder;

  /** How many lists lie around its values. */
  private final int level;

  private Kind kind = Kind.OPEN;
  private Scalar scalar;
  private Leaf items;

  /** Items beyond this many would be truncated anyway, and are not read. */
  private int longest;

  // The box whose values are stored as they are, and the primitive arrays that suit; or null.
  private Class<?> box;
  private Class<?> array;

  /** Whether the type is only what the field implies, as no value has shown one. */
  private boolean assumed;

  /** Whether it was declared as {@link ValueType#OFTEN_NULL}. */
  private boolean oftenNull;

  /** What a schema last declared plain numbers to count, which may be "". */
  private String unit;

  private Element noted;

  /** While no map has had its key, the error for that. */
  DataException absence;

  Leaf(Collector collector, Field field, String name, ColumnBuilder builder, int level) {
    this.collector = collector;
    this.field = field;
    this.name = name;
    this.builder = builder;
    this.level = level;
  }

  static DataException unfit(String what) {
    return new DataException(
        what + ", for which there is no tensor,",
        "Convert it in the source, or name only the other columns in fields.");
  }

  static DataException changed(ValueType now, String before) {
    return new DataException(
        "a value of type %s, where its type is %s,".formatted(now.name(), before),
        "Give it one type in the source. A Field with a dtype takes any mix of numbers.");
  }

  /** Takes the current row's value, which may be null or an option. */
  void put(Object value) {
    try {
      current().add(value);
    } catch (DataException e) {
      throw placed(e, collector.rows());
    }
  }

  /** Starts a list in place of a value, for what one member of a list's records holds. */
  void startList() {
    try {
      Leaf list = current();
      list.adopt(ANY_LIST);
      list.check(ANY_LIST);
      list.builder.startList();
    } catch (DataException e) {
      throw placed(e, collector.rows());
    }
  }

  /** The leaf for the next value: this one, or within lists of records that of their items. */
  private Leaf current() {
    if (collector.lists == 0) {
      // Primitives writes numbers and does not count them.
      if (builder.size() != collector.rows()) {
        builder.resize(collector.rows());
      }
      return this;
    }
    Leaf inner = this;
    for (int i = 0; i < collector.lists; i++) {
      inner = inner.items;
    }
    return inner;
  }

  /** Takes, as its first values, those of a column that has only nulls or lists of nothing else. */
  void repeat(Column blank) {
    if (!(blank instanceof Column.Lists lists)) {
      builder.addNulls(blank.size());
      return;
    }
    adopt(ANY_LIST);
    for (long i = 0; i < lists.size(); i++) {
      builder.startList(lists.start(i));
      if (lists.isNull(i)) {
        builder.setNull(i);
      }
    }
    items.repeat(lists.items());
  }

  /** Learns what a declaration says of the values from the current row on. */
  @SuppressWarnings("ReferenceEquality")
  void declare(ValueType member) {
    oftenNull |= member == ValueType.OFTEN_NULL;
    ValueType type = inLists(member, collector.lists);
    try {
      adopt(type);
      String now = type.unit();
      Scalar own = innermost().scalar;
      // Schemas that differ in a time's unit would give numbers that look alike.
      if (now != null && unit != null && !now.equals(unit) && own != null && own.isPlain()) {
        throw new DataException(
            "a %s, after a %s,".formatted(unitName(now), unitName(unit)), UNIT_REMEDY);
      }
      unit = now == null ? unit : now;
    } catch (DataException e) {
      throw placed(e, collector.rows());
    }
  }

  private boolean isOpen() {
    return kind == Kind.OPEN;
  }

  boolean knowsType() {
    return !innermost().isOpen();
  }

  /** Whether values of this type are numbers that belong in the column. */
  boolean takes(ValueType type) {
    return kind == Kind.NUMBER
        && type.kind() == Kind.NUMBER
        && (scalar.takes(type.scalar()) || (casts() && type.scalar().isPlain()));
  }

  /** Ends the wait for a type: the field must now tell it, unless it may be taken for a float. */
  void settle(boolean assumesFloats) {
    int depth = field.shape() != null ? field.shape().size() : field.pad() != null ? 1 : 0;
    if (isOpen() && depth > 0) {
      declare(inLists(ValueType.OPEN, depth));
    }
    Leaf inner = innermost();
    if (!inner.isOpen()) {
      return;
    } else if (field.impliesText()
        || (oftenNull && field.dtype() == null && field.fill() == null)) {
      inner.builder.holdText();
      inner.kind = Kind.TEXT;
    } else if (field.dtype() != null || assumesFloats) {
      inner.adopt(ValueType.number(Scalar.DOUBLE));
    } else if (absence != null) {
      throw new DataException(
          "%s If it is only rare, give the Field a dtype: no example up to %s has it."
              .formatted(absence.getMessage(), collector.lastRowName()));
    } else {
      throw new DataException(
              "no declared type, and no value to show one, before or",
              "Give the Field a dtype, or for text a fill, or name only the other columns in"
                  + " fields.")
          .in(title(), collector.lastRowName());
    }
    inner.assumed = true;
  }

  /** Gives its values to a chunk, and its type too if that is news. */
  Column finish(Chunk chunk) {
    Leaf inner = innermost();
    Element type = inner.scalar == null ? Element.TEXT : inner.scalar.typeIn(unit);
    boolean digits = inner.kind == Kind.TEXT && collector.selection.wantsDigits(field);
    if (!inner.assumed && !digits && !type.equals(noted)) {
      chunk.noteType(name, type, UNIT_REMEDY);
      noted = type;
    }
    return builder.finish(chunk);
  }

  /** Gives a chunk the values of a leaf that has no type, and goes on waiting for one. */
  Column finishBlank(Chunk chunk, ColumnBuilder fresh) {
    Column blank = builder.finish(chunk);
    ValueType lists = inLists(ValueType.OPEN, innermost().level);
    builder = fresh;
    kind = Kind.OPEN;
    items = null;
    adopt(lists);
    return blank;
  }

  /** Whether a later method wants these numbers exactly, and so as text. */
  private boolean givesDigits(ValueType type) {
    return type.kind() == Kind.NUMBER
        && (type.scalar() == Scalar.DECIMAL || type.scalar() == Scalar.BIG_INTEGER)
        && collector.selection.wantsDigits(field);
  }

  private void adopt(ValueType type) {
    if (isOpen() && givesDigits(type)) {
      adopt(ValueType.of(""));
    } else if (isOpen()) {
      switch (type.kind()) {
        case OPEN -> {}
        case NUMBER -> {
          checkIds(type.scalar() == Scalar.UNSIGNED_BYTE ? Element.BINARY : type.scalar().type);
          builder.holdNumbers(field.dtype() == null ? type.scalar().type.dtype() : field.dtype());
          scalar = type.scalar();
        }
        case TEXT -> {
          checkIds(Element.TEXT);
          builder.holdText();
        }
        case LIST -> holdLists();
        case RECORD, SCHEMA, MAP ->
            throw new DataException(
                (level > 0 ? "a list of records" : "a record or map")
                    + ", for which there is no tensor,",
                type.kind() == Kind.MAP
                    ? "Name one of its keys after a dot, or \"%s.key\" and \"%s.value\" for all."
                        .formatted(name, name)
                    : "Name the columns within it, as in \"user.age\".");
        default -> throw unfit("a " + type.name());
      }
      kind = type.kind();
    }
    if (items != null && type.kind() == Kind.LIST) {
      items.adopt(type.items().get());
    }
  }

  private void checkIds(Element element) {
    if (field.ids() != null) {
      field.ids().check(element);
    }
  }

  /** Ids were taken to be of text, while there were only nulls, and turn out to be of numbers. */
  private void retype(ValueType number) {
    long nulls = builder.size();
    builder.close();
    kind = Kind.OPEN;
    adopt(number);
    builder.addNulls(nulls);
  }

  private void holdLists() {
    if (level == ValueType.DEEPEST) {
      throw unfit("lists more than " + ValueType.DEEPEST + " deep");
    }
    items = new Leaf(collector, field, name, builder.holdLists(ColumnType.ANY).items(), level + 1);
    List<Long> shape = field.shape();
    longest = Integer.MAX_VALUE;
    if (field.truncate() && shape != null && level < shape.size()) {
      // A flat list may fill a shape of several dimensions.
      double flat = shape.stream().mapToDouble(size -> (double) size).reduce(1, (a, b) -> a * b);
      longest = (int) Math.max((double) shape.get(level), level == 0 ? flat : 0);
    }
  }

  private void add(Object value) {
    if (value == null) {
      builder.addNull();
    } else if (value.getClass() == box) {
      putBox(value, builder.extend(1));
    } else if (value.getClass() == array) {
      addPrimitives(value);
    } else if (value instanceof String text && kind == Kind.TEXT && !assumed) {
      builder.add(text);
    } else {
      addOther(value);
    }
  }

  private static void putBox(Object value, long address) {
    if (value instanceof Float real) {
      RawMemory.putFloat(address, real);
    } else if (value instanceof Integer whole) {
      RawMemory.putInt(address, whole);
    } else if (value instanceof Long whole) {
      RawMemory.putLong(address, whole);
    } else {
      RawMemory.putLong(address, Double.doubleToRawLongBits((Double) value));
    }
  }

  private void addOther(Object value) {
    ValueType type = ValueType.of(value);
    if (type.kind() == Kind.OPTION) {
      if (isOpen()) {
        adopt(type.items().get());
      }
      add(type.view().apply(value));
      return;
    } else if (givesDigits(type)) {
      add(type.view().apply(value).toString());
      return;
    } else if (!knowsType()) {
      adopt(type);
    } else if (assumed && kind == Kind.TEXT && field.ids() != null && type.kind() == Kind.NUMBER) {
      retype(type);
    }
    check(type);
    Object content = type.view().apply(value);
    if (kind == Kind.NUMBER) {
      if (type.scalar() == Scalar.JSON_INTEGER && !casts() && builder.dtype() == DType.FLOAT64) {
        Scalar.checkExact((Number) content);
      }
      type.scalar().add(content, builder);
      if (type.scalar().type.dtype() == builder.dtype() && BOXES.contains(value.getClass())) {
        box = value.getClass();
      }
    } else if (kind == Kind.TEXT) {
      builder.add((String) content);
    } else {
      addList(content);
    }
  }

  private void addList(Object list) {
    if (list.getClass().isArray() && !knowsType()) {
      adopt(ValueType.of(list));
    }
    if (list instanceof List<?> indexed && list instanceof RandomAccess) {
      builder.startList();
      items.addAll(indexed, Math.min(indexed.size(), longest));
    } else if (list instanceof Object[] objects) {
      addList(Arrays.asList(objects));
    } else if (list instanceof char[] chars) {
      addList(IntStream.range(0, chars.length).mapToObj(i -> chars[i]).iterator());
    } else if (list instanceof ByteBuffer bytes) {
      addBytes(bytes);
    } else if (list.getClass().isArray()) {
      items.check(ValueType.of(list).items().get());
      array = list.getClass();
      addPrimitives(list);
    } else {
      builder.startList();
      Iterator<?> rest = list instanceof Iterable<?> all ? all.iterator() : (Iterator<?>) list;
      for (int i = 0; i < longest && rest.hasNext(); i++) {
        items.add(rest.next());
      }
    }
  }

  private void addAll(List<?> values, int count) {
    int done = 0;
    if (box != null) {
      long at = builder.extend(count);
      long stride = builder.stride();
      for (Object value; done < count && (value = values.get(done)) != null; done++, at += stride) {
        if (value.getClass() != box) {
          break;
        }
        putBox(value, at);
      }
      builder.resize(builder.size() - (count - done));
    }
    for (; done < count; done++) {
      add(values.get(done));
    }
  }

  private void addPrimitives(Object values) {
    builder.startList();
    items.builder.addArray(values, Math.min(Array.getLength(values), longest));
  }

  /** Adds the remaining bytes, as 0 to 255. The buffer stays as it is. */
  private void addBytes(ByteBuffer bytes) {
    items.check(ValueType.number(Scalar.UNSIGNED_BYTE));
    int count = Math.min(bytes.remaining(), longest);
    if (items.builder.dtype() == DType.UINT8 && bytes.hasArray()) {
      builder.addBytes(bytes.array(), bytes.arrayOffset() + bytes.position(), count);
      return;
    }
    builder.startList();
    for (int i = 0; i < count; i++) {
      items.builder.add(Byte.toUnsignedLong(bytes.get(bytes.position() + i)));
    }
  }

  private void check(ValueType type) {
    if (kind == Kind.NUMBER && !takes(type)) {
      throw changed(type, casts() ? "a number" : scalar.title());
    } else if (type.kind() != kind) {
      throw changed(type, kind == Kind.TEXT ? "text" : "a list");
    }
    assumed = false;
  }

  private boolean casts() {
    return field.dtype() != null && scalar.isPlain();
  }

  private Leaf innermost() {
    return items == null ? this : items.innermost();
  }

  DataException placed(DataException error, long row) {
    return error.in(title(), collector.rowName(row));
  }

  private String title() {
    return field.title(field.columns().indexOf(name));
  }

  private static String unitName(String unit) {
    return unit.isEmpty() ? "plain number" : unit;
  }

  private static ValueType inLists(ValueType type, int depth) {
    return depth == 0 ? type : ValueType.list("list", null, () -> inLists(type, depth - 1));
  }
}
