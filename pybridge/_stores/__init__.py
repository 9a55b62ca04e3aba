"""Object stores, through obstore: listings, whole copies, and the ranges that Java asks for."""
