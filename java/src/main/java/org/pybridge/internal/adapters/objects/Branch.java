package org.pybridge.internal.adapters.objects;

import org.pybridge.internal.adapters.values.Members;
import org.pybridge.internal.adapters.values.ValueType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Members.Member;
import org.pybridge.internal.adapters.values.ValueType.Kind;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;

/**
 * Takes records apart: the examples themselves, or those in one of their members. Members count by
 * name, so the records may be of several classes or schemas. Only those that are needed are read.
 */
final class Branch {
  /** Files may each bring a schema of their own, without end. */
  private static final int MOST_READERS = 64;

  /** How many levels of records an error lists. */
  private static final int LISTED_DEPTH = 3;

  private final Collector collector;

  /** What the names of its columns start with: nothing, or a dotted name and a dot. */
  private final String prefix;

  /** The columns within it that fields name; null for all there are. */
  private final List<Leaf> named;

  /** If none are named, the leaf that stood for these records until they showed themselves. */
  private final Leaf former;

  private final int depth;

  /** Null until the first members are known. */
  private List<Child> children;

  /** The class that was declared. Its subclasses add no columns. */
  private Members declared;

  /** By class or schema; and the one that was used last. */
  private final Map<Object, Reader> readers = new HashMap<>();

  private Object lastKey;
  private Reader last;

  Branch(Collector collector, String prefix, List<Leaf> named, Leaf former, int depth) {
    this.collector = collector;
    this.prefix = prefix;
    this.named = named;
    this.former = former;
    this.depth = depth;
  }

  /** Takes the current row's record, which may be null or an option. */
  void put(Object given) {
    if (given != null && given.getClass() == lastKey) {
      last.read(given);
      return;
    }
    Object value = ValueType.unwrap(given);
    if (value == null && depth == 0) {
      throw new DataException("The source gave null as %s. Filter it out.".formatted(rowName()));
    } else if (value == null && named != null) {
      named.forEach(leaf -> leaf.put(null));
    } else if (value == null) {
      children.forEach(child -> child.put(null));
    } else {
      putRecord(value, ValueType.of(value));
    }
  }

  private void putRecord(Object value, ValueType type) {
    if (!type.hasMembers() && depth > 0) {
      throw named == null
          ? placed(Leaf.changed(type, "a record"))
          : missing(named.get(0), List.of(name()));
    }
    Map<?, ?> map = type.kind() == Kind.MAP ? (Map<?, ?>) type.view().apply(value) : null;
    Object record = map == null ? value : map;
    Object key =
        map != null
            ? Kind.MAP
            : type.kind() == Kind.AVRO ? type.view().apply(value) : value.getClass();
    if (key != lastKey) {
      last = readers.get(key);
      if (last == null) {
        Members members = type.hasMembers() ? type.membersOf(value) : Members.BARE;
        members = declared != null && declared.owner().isInstance(value) ? declared : members;
        adopt(members, record);
        if (readers.size() == MOST_READERS) {
          readers.clear();
        }
        last = new Reader(members);
        readers.put(key, last);
      }
      lastKey = key;
    }
    if (map != null && named == null && map.size() != children.size()) {
      throw otherColumns(Members.ofMap(map));
    }
    last.read(record);
  }

  void declare(ValueType type) {
    if (children == null && type.members() != null) {
      Members members = type.members().get();
      declared = members.owner() == null ? null : members;
      adopt(members, null);
    } else if (children == null && type.kind() != Kind.OPEN) {
      throw missing(named.get(0), List.of(name()));
    }
  }

  /** Checks that these members have every column, and tells the columns their types. */
  private void adopt(Members members, Object record) {
    Map<String, Member> byName = members.byName();
    if (children == null) {
      children = named == null ? allOf(members) : namedOf(members, record);
    } else if (named == null && byName.size() != children.size()) {
      throw otherColumns(members);
    }
    for (Child child : children) {
      if (!byName.containsKey(child.name)) {
        throw lacks(child, members, record);
      }
      child.declare(byName.get(child.name).type().get());
    }
  }

  private List<Child> allOf(Members members) {
    if (depth == Leaf.DEEPEST) {
      throw placed(Leaf.unfit("records within records without end"));
    }
    return collector.replace(former, dotted(members)).stream()
        .map(leaf -> new Child(leaf.name.substring(prefix.length()), leaf, null))
        .toList();
  }

  private List<Child> namedOf(Members members, Object record) {
    List<Child> found = new ArrayList<>();
    Map<String, List<Leaf>> nested = new LinkedHashMap<>();
    for (Leaf leaf : named) {
      // A map's key may have dots of its own.
      String rest = leaf.name.substring(prefix.length());
      int end = rest.length();
      while (end >= 0 && !members.byName().containsKey(rest.substring(0, end))) {
        end = rest.lastIndexOf('.', end - 1);
      }
      if (end < 0) {
        throw missing(leaf, columns(members, record, prefix, LISTED_DEPTH));
      } else if (end == rest.length()) {
        found.add(new Child(rest, leaf, null));
      } else {
        nested.computeIfAbsent(rest.substring(0, end), name -> new ArrayList<>()).add(leaf);
      }
    }
    nested.forEach(
        (name, leaves) -> {
          Branch inner = new Branch(collector, prefix + name + ".", leaves, null, depth + 1);
          found.add(new Child(name, leaves.get(0), inner));
        });
    return found;
  }

  /** Lists columns for an error. {@code record} is null if there is only a declaration. */
  private static List<String> columns(Members members, Object record, String prefix, int levels) {
    List<String> names = new ArrayList<>();
    for (Member member : members.byName().values()) {
      ValueType type = member.type().get();
      Members inner = type.members() == null ? null : type.members().get();
      // Only a getter of a map or of Avro runs none of the user's code.
      boolean readable = record != null && members.owner() == null;
      Object value = readable ? ValueType.unwrap(member.getter().apply(record)) : null;
      type = value == null ? type : ValueType.of(value);
      if (value != null && type.hasMembers()) {
        inner = type.membersOf(value);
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

  private DataException lacks(Child child, Members members, Object record) {
    return named == null
        ? otherColumns(members)
        : missing(child.leaf, columns(members, record, prefix, LISTED_DEPTH));
  }

  private DataException missing(Leaf leaf, List<String> columns) {
    return new DataException(
        "The field \"%s\" needs the column \"%s\", and there is none in %s. The columns are: %s. Name one of those in fields, or give every example that one."
            .formatted(leaf.field.name(), leaf.name, rowName(), Selection.list(columns)));
  }

  private DataException otherColumns(Members members) {
    List<String> before = children.stream().map(child -> prefix + child.name).toList();
    List<String> now = dotted(members);
    List<String> lost = before.stream().filter(name -> !now.contains(name)).toList();
    List<String> added = now.stream().filter(name -> !before.contains(name)).toList();
    return new DataException(
        "The columns change in %s. Missing: %s. New: %s. Give every example the same ones, or name in fields those that all have."
            .formatted(rowName(), Selection.list(lost), Selection.list(added)));
  }

  private List<String> dotted(Members members) {
    return members.byName().keySet().stream().map(name -> prefix + name).toList();
  }

  private DataException placed(DataException error) {
    return error.in(Field.of(name()).title(0), rowName());
  }

  private String rowName() {
    return collector.rowName(collector.rows());
  }

  /** The dotted name of the member that holds these records. */
  private String name() {
    return prefix.substring(0, prefix.length() - 1);
  }

  /** A member, which is a column unless it has a branch. If none are named, it may yet get one. */
  private final class Child {
    final String name;
    final Leaf leaf;
    Branch branch;

    Child(String name, Leaf leaf, Branch branch) {
      this.name = name;
      this.leaf = leaf;
      this.branch = branch;
    }

    void put(Object value) {
      if (branch == null && leaf.isOpen() && ValueType.unwrap(value) != null) {
        branchFor(ValueType.of(ValueType.unwrap(value)));
      }
      if (branch == null) {
        leaf.put(value);
      } else {
        branch.put(value);
      }
    }

    void declare(ValueType type) {
      branchFor(type);
      if (branch == null) {
        leaf.declare(type);
      } else {
        branch.declare(type);
      }
    }

    private void branchFor(ValueType type) {
      if (branch == null && named == null && leaf.isOpen() && type.hasMembers()) {
        branch = new Branch(collector, leaf.name + ".", null, leaf, depth + 1);
      }
    }
  }

  /** Reads the children from records of one class or schema, or from maps. */
  private final class Reader {
    private final Primitives primitives;
    private final List<Child> others = new ArrayList<>();
    private final List<UnaryOperator<Object>> getters = new ArrayList<>();

    Reader(Members members) {
      List<Primitives.Copy> copies = new ArrayList<>();
      for (Child child : children) {
        Member member = members.byName().get(child.name);
        if (member.primitive() != null
            && child.branch == null
            && child.leaf.takes(member.type().get())) {
          copies.add(new Primitives.Copy(member, child.leaf));
        } else {
          others.add(child);
          getters.add(member.getter());
        }
      }
      primitives = copies.isEmpty() ? null : new Primitives(collector, members.owner(), copies);
    }

    void read(Object record) {
      if (primitives != null) {
        primitives.copy(record);
      }
      for (int i = 0; i < others.size(); i++) {
        Object value = getters.get(i).apply(record);
        if (value == Members.MISSING) {
          throw lacks(others.get(i), Members.ofMap((Map<?, ?>) record), record);
        }
        others.get(i).put(value);
      }
    }
  }
}
