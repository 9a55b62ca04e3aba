package org.pybridge.internal.adapters.objects;

import java.io.File;
import java.net.URI;
import java.net.URL;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.Set;
import java.util.function.Supplier;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.adapters.values.ClassMembers;
import org.pybridge.internal.adapters.values.Members.Member;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.adapters.values.Scalar;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.adapters.values.ValueType.Kind;
import org.pybridge.internal.column.Selection;

/**
 * A hash of objects of any kind, which is the same in every JVM. What a map gets need not make
 * columns, so this passes over whatever it cannot read.
 */
final class Sketch {
  // It reads so many values of an example, and items of a list.
  private static final int MOST_VALUES = 1024;
  private static final int MOST_ITEMS = 64;

  /** Whether the objects go to a map. If not, the selection tells which of their members count. */
  private final boolean mapped;

  private final Selection selection;
  private long hash;
  private int left;

  Sketch(boolean mapped, Selection selection) {
    this.mapped = mapped;
    this.selection = selection;
  }

  void add(Object example) {
    left = MOST_VALUES;
    attempt(() -> example, "", 0);
  }

  long hash() {
    return hash;
  }

  /** {@code prefix} is what the names of its columns start with. */
  private void visit(Object given, String prefix, int depth) {
    Object value = ValueType.unwrap(given);
    if (value == null || depth == ValueType.DEEPEST || left-- <= 0) {
      mix(0);
      return;
    }
    ValueType type = ValueType.of(value);
    if (mapped
        && depth > 0
        && type.kind() == Kind.NUMBER
        && !type.scalar().isPlain()
        && type.scalar() != Scalar.DATE) {
      mix(4); // It may be the time of reading, or how long that took.
    } else if (type.kind() == Kind.NUMBER || type.kind() == Kind.TEXT) {
      mix(String.valueOf(type.view().apply(value)).hashCode());
    } else if (value instanceof Set || Reflection.is(value.getClass(), "scala.collection.Set")) {
      mix(3); // Its order may differ from one JVM to the next.
    } else if (type.kind() == Kind.LIST) {
      Iterator<?> rest = ValueType.itemsOf(value);
      for (int i = 0; i < MOST_ITEMS && rest.hasNext(); i++) {
        visit(rest.next(), prefix, depth + 1);
      }
      mix(1);
    } else if (type.hasMembers()) {
      Object record = type.kind() == Kind.MAP ? type.view().apply(value) : value;
      for (Member member : type.membersOf(value).byName().values()) {
        String inner = prefix + member.name() + ".";
        if (mapped ? isStored(member, value, type) : isRead(inner)) {
          attempt(() -> member.getter().apply(record), inner, depth + 1);
        }
      }
    } else {
      mix(nameOf(value).hashCode());
    }
  }

  /** Any other getter may do the map's costly work, or use up what the map is to read. */
  private static boolean isStored(Member member, Object value, ValueType type) {
    return type.kind() != Kind.RECORD || ClassMembers.hasField(value.getClass(), member.name());
  }

  private boolean isRead(String prefix) {
    return selection.declared() == null
        || selection.declared().stream()
            .flatMap(field -> field.columns().stream())
            .anyMatch(column -> (column + ".").startsWith(prefix));
  }

  private void attempt(Supplier<Object> value, String prefix, int depth) {
    try {
      visit(value.get(), prefix, depth);
    } catch (Exception unreadable) {
      mix(2); // The method may never call this getter.
    }
  }

  /** Machines may keep the same files in different folders. */
  private static String nameOf(Object value) {
    if (value instanceof Path path) {
      return String.valueOf(path.getFileName());
    } else if (value instanceof File file) {
      return file.getName();
    } else if (value instanceof URI || value instanceof URL) {
      return value.toString().replaceFirst("\\?.*", "").replaceFirst(".*/", "");
    }
    return "";
  }

  private void mix(long word) {
    hash = Permutation.derive(hash, word);
  }
}
