package org.pybridge.internal.adapters.objects;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Maps;
import org.pybridge.internal.adapters.values.Members;
import org.pybridge.internal.adapters.values.Members.Member;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.adapters.values.ValueType.Kind;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;

/**
 * Takes records apart: the examples themselves, or those in one of their members. Members count by
 * name, so the records may be of several classes or schemas. Only those that are needed are read.
 *
 * <p>Of a list of records, each column gets a list.
 */
final class Branch {
  /** Files may each bring a schema of their own, without end. */
  private static final int MOST_READERS = 64;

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

  /** The columns with a fill whose keys no map has had yet. */
  private final List<Awaited> awaited = new ArrayList<>();

  /** The class that was declared. Its subclasses add no columns. */
  private Members declared;

  /** A map's "key" and "value" as they were declared, or null; and whether they are its columns. */
  private Members entries;

  private boolean listsEntries;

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

  /** Takes the current row's record or list of them, which may be null or an option. */
  void put(Object given) {
    if (given != null && given.getClass() == lastKey) {
      last.read(given);
      return;
    }
    Object value = ValueType.unwrap(given);
    if (value == null && depth == 0) {
      throw new DataException("The source gave null as %s. Filter it out.".formatted(rowName()));
    } else if (value == null) {
      forEachLeaf(leaf -> leaf.put(null));
    } else {
      putValue(value, ValueType.of(value));
    }
  }

  /** Learns what a declaration says of the records from the current row on. */
  void declare(ValueType type) {
    if (type.kind() == Kind.LIST) {
      enterList();
      declare(type.items().get());
      collector.lists--;
    } else if (type.entries() != null) {
      entries = type.entries().get();
      if (children == null && type.kind() == Kind.MAP) {
        listsEntries = named == null || named.stream().anyMatch(this::isEntry);
        if (named == null || named.stream().allMatch(this::isEntry)) {
          adopt(entries, null);
        }
      }
    } else if (children == null && type.members() != null) {
      Members members = type.members().get();
      declared = members.owner() == null ? null : members;
      adopt(members, null);
    } else if (children == null && type.kind() != Kind.OPEN) {
      throw noRecord(type);
    }
  }

  private void putValue(Object value, ValueType type) {
    if (type.hasMembers() || depth == 0) {
      putRecord(value, type);
    } else if (type.kind() == Kind.LIST) {
      forEachLeaf(Leaf::startList);
      enterList();
      for (Iterator<?> rest = ValueType.itemsOf(value); rest.hasNext(); ) {
        put(rest.next());
      }
      collector.lists--;
    } else {
      throw noRecord(type);
    }
  }

  private void enterList() {
    if (collector.lists++ == ValueType.DEEPEST) {
      throw placed(Leaf.unfit("lists more than " + ValueType.DEEPEST + " deep"));
    }
  }

  /** For the columns within it, at any depth. */
  private void forEachLeaf(Consumer<Leaf> action) {
    if (named != null) {
      named.forEach(action);
    } else if (children == null) {
      action.accept(former);
    } else {
      children.forEach(child -> child.forEachLeaf(action));
    }
  }

  private void putRecord(Object value, ValueType type) {
    Map<?, ?> map = type.kind() == Kind.MAP ? (Map<?, ?>) type.view().apply(value) : null;
    Object record = map == null ? value : map;
    Object key =
        map != null
            ? Kind.MAP
            : type.kind() == Kind.SCHEMA ? type.view().apply(value) : value.getClass();
    if (!awaited.isEmpty()) {
      resolveAwaited(map, value, type);
    }
    if (key != lastKey) {
      last = readers.get(key);
      if (last == null) {
        Members members = map == null ? membersOf(value, type) : membersOf(map);
        adopt(members, record);
        if (readers.size() == MOST_READERS) {
          readers.clear();
        }
        last = new Reader(members);
        readers.put(key, last);
      }
      lastKey = key;
    }
    if (map != null && named == null && !listsEntries && map.size() != children.size()) {
      throw otherColumns(Members.ofMap(map));
    }
    last.read(record);
    for (int i = 0; i < awaited.size(); i++) {
      awaited.get(i).leaf.put(null);
    }
  }

  private Members membersOf(Object value, ValueType type) {
    if (declared != null && declared.owner().isInstance(value)) {
      return declared;
    }
    return type.hasMembers() ? type.membersOf(value) : Members.BARE;
  }

  private Members membersOf(Map<?, ?> map) {
    Members keys = Members.ofMap(map);
    if (children == null && !listsEntries && named != null && depth > 0) {
      listsEntries = meansEntries(keys);
    }
    Members lists = entries == null ? Maps.ENTRIES : entries;
    return !listsEntries ? keys : named == null ? lists : keys.and(lists);
  }

  /** Whether "key" and "value" in the fields are the first map's entries, and not keys of it. */
  private boolean meansEntries(Members keys) {
    List<Leaf> asked = named.stream().filter(this::isEntry).toList();
    if (asked.stream().allMatch(leaf -> keys.startOf(restOf(leaf)) != null)) {
      return false;
    }
    // With no declaration, a "value" that has a fill is more likely a key that may be absent.
    return entries != null
        || asked.stream().anyMatch(leaf -> restOf(leaf).startsWith(Maps.KEY) || !hasFill(leaf));
  }

  private boolean isEntry(Leaf leaf) {
    return Maps.ENTRIES.startOf(restOf(leaf)) != null;
  }

  /** Checks that these members have every column, and tells the columns their types. */
  private void adopt(Members members, Object record) {
    if (children == null) {
      children = named == null ? allOf(members) : childrenOf(named, members, record);
    } else if (named == null && members.byName().size() != children.size()) {
      throw otherColumns(members);
    }
    for (Child child : children) {
      Member member = members.find(child.name);
      if (member != null) {
        child.declare(member.type().get());
      } else if (!(record instanceof Map) || child.needy() != null) {
        throw lacks(child, members, record);
      }
    }
  }

  private List<Child> allOf(Members members) {
    if (depth == ValueType.DEEPEST) {
      throw placed(Leaf.unfit("records within records without end"));
    }
    return collector.replace(former, dotted(members)).stream()
        .map(leaf -> new Child(restOf(leaf), leaf, null))
        .toList();
  }

  private List<Child> childrenOf(List<Leaf> leaves, Members members, Object record) {
    List<Child> found = new ArrayList<>();
    Map<String, List<Leaf>> nested = new LinkedHashMap<>();
    for (Leaf leaf : leaves) {
      String start = members.startOf(restOf(leaf));
      if (start == null && record instanceof Map && hasFill(leaf)) {
        awaited.add(
            new Awaited(leaf, Members.startsOf(restOf(leaf)).stream().map(Maps::key).toList()));
        leaf.absence = missing(leaf, members, record);
      } else if (start == null) {
        throw missing(leaf, members, record);
      } else if (start.equals(restOf(leaf))) {
        found.add(new Child(start, leaf, null));
      } else {
        nested.computeIfAbsent(start, name -> new ArrayList<>()).add(leaf);
      }
    }
    nested.forEach(
        (name, inner) -> {
          Branch branch = new Branch(collector, prefix + name + ".", inner, null, depth + 1);
          found.add(new Child(name, inner.get(0), branch));
        });
    return found;
  }

  /** Only a map that has a key shows whether a dotted name is one key or several. */
  private void resolveAwaited(Map<?, ?> map, Object value, ValueType type) {
    List<Leaf> arrived = new ArrayList<>(0);
    for (Iterator<Awaited> rest = awaited.iterator(); rest.hasNext(); ) {
      Awaited one = rest.next();
      if (map == null || one.isIn(map)) {
        one.leaf.absence = null;
        arrived.add(one.leaf);
        rest.remove();
      }
    }
    if (!arrived.isEmpty()) {
      Members members = map == null ? membersOf(value, type) : membersOf(map);
      children.addAll(childrenOf(arrived, members, map == null ? value : map));
      readers.clear();
      lastKey = null;
    }
  }

  private DataException noRecord(ValueType type) {
    return named == null
        ? placed(Leaf.changed(type, "a record"))
        : missing(named.get(0), List.of(name()), "");
  }

  private DataException lacks(Child child, Members members, Object record) {
    return named == null
        ? otherColumns(members)
        : missing(child.needy() == null ? child.leaf : child.needy(), members, record);
  }

  private DataException missing(Leaf leaf, Members members, Object record) {
    String fill =
        record instanceof Map && !hasFill(leaf) ? " With a fill, a missing key is a null." : "";
    return missing(leaf, Columns.namesOf(members, record, prefix), fill);
  }

  private DataException missing(Leaf leaf, List<String> columns, String more) {
    return new DataException(
        "The field \"%s\" needs the column \"%s\", and there is none in %s. The columns are: %s. Name one of those in fields, or give every example that one.%s"
            .formatted(leaf.field.name(), leaf.name, rowName(), Selection.list(columns), more));
  }

  private DataException otherColumns(Members members) {
    List<String> before = children.stream().map(child -> prefix + child.name).toList();
    List<String> now = dotted(members);
    List<String> lost = before.stream().filter(name -> !now.contains(name)).toList();
    List<String> added = now.stream().filter(name -> !before.contains(name)).toList();
    String lists =
        depth > 0 && readers.containsKey(Kind.MAP)
            ? " \"%skey\" and \"%svalue\" list a map's entries.".formatted(prefix, prefix)
            : "";
    return new DataException(
        "The columns change in %s. Missing: %s. New: %s. Give every example the same ones, or name in fields those that all have.%s"
            .formatted(rowName(), Selection.list(lost), Selection.list(added), lists));
  }

  private List<String> dotted(Members members) {
    return members.byName().keySet().stream().map(name -> prefix + name).toList();
  }

  private String restOf(Leaf leaf) {
    return leaf.name.substring(prefix.length());
  }

  private static boolean hasFill(Leaf leaf) {
    return leaf.field.fill() != null;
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

  /** A column, and each key that its name may start with. */
  private record Awaited(Leaf leaf, List<Member> starts) {
    boolean isIn(Map<?, ?> map) {
      for (Member start : starts) {
        if (start.getter().apply(map) != Members.MISSING) {
          return true;
        }
      }
      return false;
    }
  }

  /** A member, which is a column unless it has a branch. If none are named, it may yet get one. */
  private final class Child {
    final String name;
    final Leaf leaf;
    Branch branch;

    /** Whether only a value can show that it is a record. */
    private boolean undecided;

    Child(String name, Leaf leaf, Branch branch) {
      this.name = name;
      this.leaf = leaf;
      this.branch = branch;
      undecided = named == null;
    }

    void put(Object value) {
      if (undecided) {
        branchIf(ValueType.holdsRecords(value));
      }
      if (branch == null) {
        leaf.put(value);
      } else {
        branch.put(value);
      }
    }

    void forEachLeaf(Consumer<Leaf> action) {
      if (branch == null) {
        action.accept(leaf);
      } else {
        branch.forEachLeaf(action);
      }
    }

    void declare(ValueType type) {
      if (undecided) {
        branchIf(type.innermost().hasMembers());
      }
      if (branch == null) {
        leaf.declare(type);
      } else {
        branch.declare(type);
      }
    }

    /** One of its columns that cannot do without the member, or null. */
    Leaf needy() {
      List<Leaf> own = branch == null || named == null ? List.of(leaf) : branch.named;
      for (Leaf column : own) {
        if (!hasFill(column)) {
          return column;
        }
      }
      return null;
    }

    private void branchIf(boolean records) {
      if (leaf.knowsType()) {
        undecided = false;
      } else if (records) {
        branch = new Branch(collector, leaf.name + ".", null, leaf, depth + 1);
        undecided = false;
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
        Member found = members.find(child.name);
        Member member = found == null ? Maps.key(child.name) : found;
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
      if (!others.isEmpty()) {
        readOthers(record);
      }
    }

    /** Apart, so that {@link #read} is small enough to be inlined. */
    private void readOthers(Object record) {
      for (int i = 0; i < others.size(); i++) {
        Child child = others.get(i);
        Object value;
        try {
          value = getters.get(i).apply(record);
        } catch (DataException bad) {
          throw child.leaf.placed(bad, collector.rows());
        }
        if (value != Members.MISSING) {
          child.put(value);
        } else if (child.needy() == null) {
          child.put(null);
        } else {
          throw lacks(child, Members.ofMap((Map<?, ?>) record), record);
        }
      }
    }
  }
}
