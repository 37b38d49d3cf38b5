"""Descriptors of a cell, one a module: arrays in, a vector of fixed length out."""
