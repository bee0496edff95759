"""Between tables and the stored history: what goes in, and what comes out on a grid."""
