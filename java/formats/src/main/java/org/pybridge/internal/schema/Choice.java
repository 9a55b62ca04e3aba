package org.pybridge.internal.schema;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;

/** Fields that have been checked against every file, and how to read their columns. */
public final class Choice {
  /**
   * One reading of a column.
   *
   * @param type in all files together
   * @param dtype what its numbers are wanted as; null if it has none, or they are wanted as digits
   * @param title starts an error about a value
   */
  public record Input(String name, ColumnType type, DType dtype, String title) {
    /** Whether its numbers are wanted as text that {@code BigDecimal} parses. */
    public boolean wantsDigits() {
      return dtype == null && type.element().dtype() != null;
    }

    /** Its type, with digits as text. */
    public ColumnType read() {
      return wantsDigits() ? type.withElement(Element.TEXT) : type;
    }
  }

  /** Each has the dtype that its columns have in all files together, unless it names one. */
  public final Map<Field, List<Input>> fields = new LinkedHashMap<>();

  /** Those of all fields, each once. Equal ones are the same object. */
  public final List<Input> inputs;

  private final List<Chunk.Noted> noted = new ArrayList<>();
  private final Map<Input, Input> distinct = new LinkedHashMap<>();

  /** Whether it has decimals that earlier releases gave as floats. */
  boolean revised;

  Choice(Map<Field, List<ColumnType>> types, Selection selection) {
    types.forEach((field, own) -> add(field, own, selection.wantsDigits(field)));
    inputs = List.copyOf(distinct.keySet());
    for (Input input : inputs) {
      if (!input.type.isUntyped()) {
        noted.add(
            new Chunk.Noted(
                input.name,
                input.type.element(),
                "Write it with one type, or leave it out of fields."));
      }
    }
  }

  /** Tells a chunk what the columns' numbers mean, since other workers may have other files. */
  public void noteTypes(Chunk chunk) {
    chunk.types.addAll(noted);
  }

  /** Starts an error about a column's value. */
  public static String title(String column) {
    return "The column \"" + column + "\"";
  }

  /** The flat columns in which a null is an error. */
  Set<String> refusingNulls() {
    Set<String> names = new LinkedHashSet<>();
    fields.forEach(
        (field, own) -> {
          boolean ids = field.ids() != null;
          boolean whole = ids ? !Casts.isFloat(field.ids().dtype()) : field.isWhole();
          if (field.fill() == null && whole) {
            own.stream()
                .filter(one -> (ids || one.dtype != null) && one.type.sizes().isEmpty())
                .forEach(one -> names.add(one.name));
          }
        });
    return names;
  }

  private void add(Field field, List<ColumnType> types, boolean digits) {
    List<Input> own = new ArrayList<>();
    for (ColumnType type : types) {
      String name = field.columns().get(own.size());
      Element element = type.element();
      DType dtype = element.kind().dtype;
      field.checkIds(
          own.size(),
          element.kind() == Element.Kind.MIXED ? Element.of(dtype) : element,
          "the files");
      String title = title(name);
      if (digits && element.isDecimal()) {
        dtype = null;
      } else if (field.dtype() != null
          && (element.isDecimal() || element.kind() == Element.Kind.MIXED)) {
        // No cast could get back what their usual dtype loses.
        DType widest = Casts.isFloat(field.dtype()) ? DType.FLOAT64 : DType.INT64;
        dtype = element.isDecimal() ? widest : field.dtype();
        title = field.title(own.size());
      } else if (element.kind() == Element.Kind.WHOLE_DECIMAL) {
        revised = true;
      }
      own.add(distinct.computeIfAbsent(new Input(name, type, dtype, title), same -> same));
    }
    List<DType> dtypes = own.stream().map(Input::dtype).distinct().toList();
    boolean asGiven = field.dtype() != null || dtypes.stream().anyMatch(Objects::isNull);
    fields.put(
        asGiven ? field : field.as(dtypes.size() == 1 ? dtypes.get(0) : Casts.common(dtypes)), own);
  }
}
