package org.pybridge.internal.adapters.jdbc;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;

/** The keys or the values of a column of maps, as a list for each row. */
final class MapColumn extends ResultColumn {
  private final boolean keys;

  MapColumn(Heading heading, Reading reading, Session session, Workspace space) {
    super(heading, reading, session, space);
    keys = heading.label().endsWith(Heading.KEY);
    type = asRead(heading.type());
    values = ColumnBuilder.of(ColumnType.of(type.element()).inLists(ColumnType.ANY, ""), space);
  }

  @Override
  void append(ResultSet rows) throws SQLException {
    Map<?, ?> map = (Map<?, ?>) rows.getObject(index);
    if (map == null) {
      values.addNull();
      return;
    }
    values.startList();
    for (Object item : keys ? map.keySet() : map.values()) {
      type.add(item, session, values.items());
    }
  }
}
