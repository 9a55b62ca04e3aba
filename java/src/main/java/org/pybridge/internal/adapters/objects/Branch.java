package org.pybridge.internal.adapters.objects;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.objects.Members.Member;
import org.pybridge.internal.adapters.objects.ValueType.Kind;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;

/**
 * Takes records apart: the examples themselves, or those in one of their members. Members count by
 * name, so the records may be of several classes or schemas. Only those that are needed are read.
 */
final class Branch implements Sink {
  /** Files may each bring a schema of their own, without end. */
  private static final int MOST_READERS = 64;

  /** How many levels of records an error lists. */
  private static final int LISTED_DEPTH = 3;

  private record Child(String name, Sink sink) {}

  private final Store store;

  /** What the names of its columns start with: nothing, or a dotted name and a dot. */
  private final String prefix;

  /** The columns within it that fields name; null for all there are. */
  private final List<Leaf> named;

  private final int depth;

  /** Null until the first members are known. */
  private List<Child> children;

  /** The class that was declared. Its subclasses add no columns. */
  private Members declared;

  /** By class or schema; and the one that was used last. */
  private final Map<Object, Reader> readers = new HashMap<>();

  private Object lastKey;
  private Reader last;

  Branch(Store store, String prefix, List<Leaf> named, int depth) {
    this.store = store;
    this.prefix = prefix;
    this.named = named;
    this.depth = depth;
  }

  @Override
  public void put(long row, Object given) {
    if (given != null && given.getClass() == lastKey) {
      last.read(row, given);
      return;
    }
    Object value = ValueType.unwrap(given);
    if (value == null) {
      putNull(row);
      return;
    }
    ValueType type = ValueType.of(value);
    if (!type.hasMembers() && depth > 0) {
      throw named == null
          ? error(Builder.changed(type, "a record"), row)
          : missing(named.get(0), List.of(name()), row);
    }
    Object key =
        switch (type.kind()) {
          case AVRO -> type.view().apply(value);
          case MAP -> Kind.MAP;
          default -> value.getClass();
        };
    if (key != lastKey) {
      last = readerFor(key, type, value, row);
      lastKey = key;
    }
    if (key != Kind.MAP) {
      last.read(row, value);
      return;
    }
    Map<?, ?> map = (Map<?, ?>) type.view().apply(value);
    if (named == null && map.size() != children.size()) {
      throw otherColumns(Members.ofMap(map), row);
    }
    last.read(row, map);
  }

  @Override
  public void declare(ValueType type, long row) {
    if (children == null && type.members() != null) {
      Members members = type.members().get();
      declared = members.owner() == null ? null : members;
      adopt(members, null, row);
    } else if (children == null && type.kind() != Kind.OPEN) {
      throw missing(named.get(0), List.of(name()), row);
    }
  }

  @Override
  public void addLeaves(List<Leaf> leaves) {
    if (children != null) { // Else its first record failed, and is in no chunk.
      children.forEach(child -> child.sink.addLeaves(leaves));
    }
  }

  private void putNull(long row) {
    if (depth == 0) {
      throw new DataException(
          "The source gave null as %s. Filter it out.".formatted(store.rowName.apply(row)));
    } else if (named != null) {
      named.forEach(leaf -> leaf.put(row, null));
    } else {
      children.forEach(child -> child.sink.put(row, null));
    }
  }

  private Reader readerFor(Object key, ValueType type, Object value, long row) {
    Reader reader = readers.get(key);
    if (reader == null) {
      Members members = type.hasMembers() ? type.membersOf(value) : Members.BARE;
      members = declared != null && declared.owner().isInstance(value) ? declared : members;
      adopt(members, type.kind() == Kind.MAP ? type.view().apply(value) : value, row);
      reader = new Reader(members);
      if (readers.size() == MOST_READERS) {
        readers.clear();
      }
      readers.put(key, reader);
    }
    return reader;
  }

  /** Checks that these members have every column, and tells the columns their types. */
  private void adopt(Members members, Object record, long row) {
    Map<String, Member> byName = members.byName();
    if (children == null) {
      children = named == null ? allOf(members, row) : namedOf(members, record, row);
    } else if (named == null && byName.size() != children.size()) {
      throw otherColumns(members, row);
    }
    for (Child child : children) {
      if (!byName.containsKey(child.name)) {
        throw lacks(child, members, record, row);
      }
      ValueType type = byName.get(child.name).type().get();
      child.sink.declare(type, row);
      checkUnit(child, type.unit(), row);
    }
  }

  /** Files whose schemas differ in a time's unit would give numbers that look alike. */
  private void checkUnit(Child child, String unit, long row) {
    if (unit == null) {
      return;
    }
    String before = store.units.get(prefix + child.name);
    if (before != null
        && !before.equals(unit)
        && Reader.actual(child.sink) instanceof Leaf leaf
        && leaf.builder().hasPlainNumbers()) {
      throw leaf.error(
          new DataException("a %s, after a %s,".formatted(unit, before), Chunk.UNIT_REMEDY), row);
    }
    store.units.put(prefix + child.name, unit);
  }

  private List<Child> allOf(Members members, long row) {
    if (depth == Store.DEEPEST) {
      throw error(Builder.unfit("records within records without end"), row);
    }
    return members.byName().keySet().stream()
        .map(name -> new Child(name, new Undecided(store, prefix + name, depth + 1)))
        .toList();
  }

  private List<Child> namedOf(Members members, Object record, long row) {
    Set<String> names = members.byName().keySet();
    List<Child> found = new ArrayList<>();
    Map<String, List<Leaf>> nested = new LinkedHashMap<>();
    for (Leaf leaf : named) {
      // A map's key may have dots of its own.
      String rest = leaf.name().substring(prefix.length());
      int end = rest.length();
      while (end >= 0 && !names.contains(rest.substring(0, end))) {
        end = rest.lastIndexOf('.', end - 1);
      }
      if (end < 0) {
        throw missing(leaf, columns(members, record, prefix, LISTED_DEPTH), row);
      } else if (end == rest.length()) {
        found.add(new Child(rest, leaf));
      } else {
        nested.computeIfAbsent(rest.substring(0, end), name -> new ArrayList<>()).add(leaf);
      }
    }
    nested.forEach(
        (name, leaves) ->
            found.add(new Child(name, new Branch(store, prefix + name + ".", leaves, depth + 1))));
    return found;
  }

  /** Lists columns for an error. {@code record} is null if there is only a declaration. */
  private static List<String> columns(Members members, Object record, String prefix, int levels) {
    List<String> names = new ArrayList<>();
    for (Member member : members.byName().values()) {
      ValueType type = member.type().get();
      Members inner = type.members() == null ? null : type.members().get();
      Object value = null;
      if (record != null
          && members.owner() == null) { // Such a getter runs none of the user's code.
        value = ValueType.unwrap(member.getter().apply(record));
        type = value == null ? type : ValueType.of(value);
        inner = value != null && type.hasMembers() ? type.membersOf(value) : inner;
        value = type.kind() == Kind.MAP ? type.view().apply(value) : value;
      }
      if (inner == null || levels == 1) {
        names.add(prefix + member.name());
      } else {
        names.addAll(columns(inner, value, prefix + member.name() + ".", levels - 1));
      }
    }
    return names;
  }

  private DataException lacks(Child child, Members members, Object record, long row) {
    if (named == null) {
      return otherColumns(members, row);
    }
    Leaf leaf = child.sink instanceof Branch branch ? branch.named.get(0) : (Leaf) child.sink;
    return missing(leaf, columns(members, record, prefix, LISTED_DEPTH), row);
  }

  private DataException missing(Leaf leaf, List<String> columns, long row) {
    return new DataException(
        "The field \"%s\" needs the column \"%s\", and there is none in %s. The columns are: %s. Name one of those in fields, or give every example that one."
            .formatted(
                leaf.field.name(), leaf.name(), store.rowName.apply(row), Selection.list(columns)));
  }

  private DataException otherColumns(Members members, long row) {
    List<String> before = children.stream().map(child -> prefix + child.name).toList();
    List<String> now = members.byName().keySet().stream().map(name -> prefix + name).toList();
    List<String> lost = before.stream().filter(name -> !now.contains(name)).toList();
    List<String> added = now.stream().filter(name -> !before.contains(name)).toList();
    return new DataException(
        "The columns change in %s. Missing: %s. New: %s. Give every example the same ones, or name in fields those that all have."
            .formatted(store.rowName.apply(row), Selection.list(lost), Selection.list(added)));
  }

  private DataException error(DataException misfit, long row) {
    return misfit.in(Field.of(name()).title(0), store.rowName.apply(row));
  }

  /** The dotted name of the member that holds these records. */
  private String name() {
    return prefix.substring(0, prefix.length() - 1);
  }

  /** Reads the children from records of one class or schema, or from maps. */
  private final class Reader {
    private final Primitives primitives;
    private final Child[] others;
    private final Sink[] sinks;
    private final List<UnaryOperator<Object>> getters = new ArrayList<>();

    Reader(Members members) {
      List<Primitives.Copy> copies = new ArrayList<>();
      List<Child> rest = new ArrayList<>();
      for (Child child : children) {
        Member member = members.byName().get(child.name);
        if (member.primitive() != null
            && actual(child.sink) instanceof Leaf leaf
            && leaf.builder() instanceof NumberBuilder numbers
            && member.type().get().kind() == Kind.NUMBER
            && numbers.takes(member.type().get().scalar())) {
          copies.add(new Primitives.Copy(member, leaf, numbers));
        } else {
          rest.add(child);
          getters.add(member.getter());
        }
      }
      primitives = copies.isEmpty() ? null : new Primitives(store, members.owner(), copies);
      others = rest.toArray(Child[]::new);
      sinks = rest.stream().map(child -> actual(child.sink)).toArray(Sink[]::new);
    }

    void read(long row, Object record) {
      if (primitives != null) {
        primitives.copy(row, record);
      }
      for (int i = 0; i < sinks.length; i++) {
        Object value = getters.get(i).apply(record);
        if (value == Members.MISSING) {
          throw lacks(others[i], Members.ofMap((Map<?, ?>) record), record, row);
        }
        sinks[i].put(row, value);
      }
    }

    private static Sink actual(Sink sink) {
      return sink instanceof Undecided undecided ? undecided.actual() : sink;
    }
  }
}
