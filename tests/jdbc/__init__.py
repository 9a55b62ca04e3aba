"""JdbcSource, on real drivers."""
