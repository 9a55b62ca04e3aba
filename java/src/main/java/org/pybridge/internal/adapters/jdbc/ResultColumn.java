package org.pybridge.internal.adapters.jdbc;

import java.sql.ResultSet;
import java.sql.SQLException;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;

/** One reading of a column of the result, and its values for one chunk. */
class ResultColumn {
  final Heading heading;
  final Reading reading;
  final Session session;
  ColumnBuilder values;

  /** Of the innermost values. For an array it is null until a value or a chunk's end fixes it. */
  SqlType type;

  /** It may differ between partitions, which need agree only in the columns that are read. */
  int index;

  ResultColumn(Heading heading, Reading reading, Session session, Workspace space) {
    this.heading = heading;
    this.reading = reading;
    this.session = session;
    if (heading.dimensions() > 0) {
      values = new ColumnBuilder(space);
    } else {
      type = asRead(heading.type());
      values = ColumnBuilder.of(ColumnType.of(type.element()), space);
    }
  }

  /** Adds the current row's value. */
  void append(ResultSet rows) throws SQLException {
    type.read(rows, index, session, values);
  }

  /** The values, valid until {@link #clear}. */
  Column view() {
    return values.view();
  }

  /** Forgets the values, and keeps their memory unless {@code free}. */
  void clear(boolean free) {
    if (free) {
      values.close();
    }
    values.clear();
  }

  /** A field may have decimals, or SQLite's numbers of no fixed type, read in another way. */
  final SqlType asRead(SqlType usual) {
    boolean open = usual.element().isDecimal() || session.dialect == Dialect.SQLITE;
    return open && !reading.element().equals(heading.element())
        ? new SqlType(reading.element(), null)
        : usual;
  }
}
