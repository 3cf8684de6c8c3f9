"""Asking one's own table. Unlike `predict`, this follows people's conventions rather than a data set's."""
