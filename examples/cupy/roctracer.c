/* CuPy links to these two functions of AMD's tracing library, and calls them only to start a profiler. */
void roctracer_start(void) {}
void roctracer_stop(void) {}
