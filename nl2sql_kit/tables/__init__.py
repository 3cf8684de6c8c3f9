"""Tables in memory: their columns, the index of their cells, and how a question names them."""
