//! What the runtime needs of a driver.
