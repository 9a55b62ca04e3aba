package org.pybridge.internal.footer;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.KeyValue;
import org.apache.parquet.format.SchemaElement;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.footer.ParquetFile.Extent;
import shaded.parquet.org.apache.thrift.TConfiguration;
import shaded.parquet.org.apache.thrift.TException;
import shaded.parquet.org.apache.thrift.protocol.TCompactProtocol;
import shaded.parquet.org.apache.thrift.protocol.TField;
import shaded.parquet.org.apache.thrift.protocol.TProtocol;
import shaded.parquet.org.apache.thrift.protocol.TProtocolUtil;
import shaded.parquet.org.apache.thrift.transport.TIOStreamTransport;

/**
 * Reads what is needed of a footer, by the numbers of its fields in {@code parquet.thrift}.
 * parquet-java's own parser keeps a kilobyte of objects for each leaf of each row group, and fails
 * on an encoding that it does not know, in whichever column.
 */
final class Footer {
  /** Returns false to have the field passed over. */
  private interface Members {
    boolean read(int id, byte type) throws TException;
  }

  private interface Item {
    void read() throws TException;
  }

  /** What a row group says of one leaf. */
  private static final class Claim {
    int type = -1;
    int codec = -1;
    long entries = -1;
    long unpacked;
    long bytes = -1;
    long data;
    long dictionary;
    boolean hasNulls;
  }

  // Thrift's types, whose own class parquet-java leaves out.
  private static final byte STOP = 0;
  private static final byte I32 = 8;
  private static final byte I64 = 10;
  private static final byte STRING = 11;
  private static final byte STRUCT = 12;
  private static final byte LIST = 15;

  final List<Long> rows = new ArrayList<>();
  final List<Extent[]> extents = new ArrayList<>();
  final Map<String, String> metadata = new HashMap<>();

  /** The leaves whose statistics count a null. */
  final BitSet withNulls = new BitSet();

  List<ParquetLeaf> leaves;
  long totalRows = -1;
  String writer;
  boolean encrypted;

  private boolean hasGroups;
  private final TProtocol in;
  private final long start;

  /** The footer is from the byte {@code start} on, where the data ends. */
  Footer(InputStream stream, long start, int length) throws IOException {
    this.start = start;
    TConfiguration limits = new TConfiguration();
    limits.setMaxMessageSize(length);
    try {
      in = new TCompactProtocol(new TIOStreamTransport(limits, stream), length, length);
      struct(this::readFile);
    } catch (TException e) {
      if (e.getCause() instanceof IOException reading) {
        throw reading;
      }
      throw new Damage("it is unreadable (" + e + ")", e);
    }
    if (!hasGroups || totalRows < 0) {
      throw new Damage("it lacks its row groups, or its count of rows");
    }
  }

  private boolean readFile(int id, byte type) throws TException {
    encrypted |= id == 8;
    if (id == 2 && type == LIST) {
      List<SchemaElement> elements = new ArrayList<>();
      list(
          () -> {
            elements.add(new SchemaElement());
            elements.get(elements.size() - 1).read(in);
          });
      leaves = Leaves.of(elements);
    } else if (id == 3 && type == I64) {
      totalRows = in.readI64();
    } else if (id == 4 && type == LIST && leaves != null) {
      hasGroups = true;
      list(this::readGroup);
    } else if (id == 4) {
      throw new Damage("it has no schema before its row groups");
    } else if (id == 5 && type == LIST) {
      list(
          () -> {
            KeyValue entry = new KeyValue();
            entry.read(in);
            metadata.putIfAbsent(entry.key, entry.value);
          });
    } else if (id == 6 && type == STRING) {
      writer = in.readString();
    } else {
      return false;
    }
    return true;
  }

  private void readGroup() throws TException {
    List<Claim> claims = new ArrayList<>();
    long[] count = {-1};
    struct(
        (id, type) -> {
          if (id == 1 && type == LIST) {
            list(() -> claims.add(readChunk()));
          } else if (id == 3 && type == I64) {
            count[0] = in.readI64();
          } else {
            return false;
          }
          return true;
        });
    if (count[0] < 0 || claims.size() != leaves.size()) {
      throw new Damage(
          "a row group has %d rows and %d columns, and the schema has %d columns",
          count[0], claims.size(), leaves.size());
    }
    Extent[] found = new Extent[count[0] == 0 ? 0 : leaves.size()];
    Arrays.setAll(found, i -> extentOf(claims.get(i), leaves.get(i), count[0]));
    rows.add(count[0]);
    extents.add(found);
  }

  private Claim readChunk() throws TException {
    Claim claim = new Claim();
    struct(
        (id, type) ->
            id == 3 && type == STRUCT && struct((inner, its) -> readClaim(inner, its, claim)));
    return claim;
  }

  private boolean readClaim(int id, byte type, Claim claim) throws TException {
    if (type == I32 || type == I64) {
      long value = type == I32 ? in.readI32() : in.readI64();
      switch (id) {
        case 1 -> claim.type = (int) value;
        case 4 -> claim.codec = (int) value;
        case 5 -> claim.entries = value;
        case 6 -> claim.unpacked = value;
        case 7 -> claim.bytes = value;
        case 9 -> claim.data = value;
        case 11 -> claim.dictionary = value;
        default -> {}
      }
      return true;
    }
    return id == 12
        && type == STRUCT
        && struct(
            (inner, its) -> {
              boolean isCount = inner == 3 && its == I64;
              claim.hasNulls |= isCount && in.readI64() > 0;
              return isCount;
            });
  }

  private Extent extentOf(Claim claim, ParquetLeaf leaf, long groupRows) {
    if (claim.type != leaf.physical().getValue()) {
      throw new Damage("a row group does not describe \"%s\" as the schema does", leaf.name());
    }
    long first =
        claim.dictionary > 0 && claim.dictionary < claim.data ? claim.dictionary : claim.data;
    if (first < ParquetFile.MAGIC.length() || claim.bytes < 0 || claim.bytes > start - first) {
      throw new Damage(
          "\"%s\" claims %d bytes from byte %d, and the data ends at %d",
          leaf.name(), claim.bytes, first, start);
    } else if (leaf.depth() == 0 ? claim.entries != groupRows : claim.entries < groupRows) {
      throw new Damage("\"%s\" has %d values for %d rows", leaf.name(), claim.entries, groupRows);
    }
    if (claim.hasNulls && leaf.defined() > 0) {
      withNulls.set(leaf.index());
    }
    CompressionCodec codec = CompressionCodec.findByValue(claim.codec);
    return new Extent(first, first + claim.bytes, claim.entries, claim.unpacked, codec);
  }

  /** Returns true, as {@link Members} that has read it does. */
  private boolean struct(Members members) throws TException {
    in.readStructBegin();
    for (TField field = in.readFieldBegin(); field.type != STOP; field = in.readFieldBegin()) {
      if (!members.read(field.id, field.type)) {
        TProtocolUtil.skip(in, field.type);
      }
    }
    in.readStructEnd();
    return true;
  }

  private void list(Item item) throws TException {
    for (int left = in.readListBegin().size; left > 0; left--) {
      item.read();
    }
    in.readListEnd();
  }
}
