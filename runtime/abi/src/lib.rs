//! HIP's C types and the API table.
