// COMPILE-ERROR: in `struct Record`: error: device code cannot use a `long double` that the host may see
struct Record {
  long double precise;
  float rough;
};

__global__ void scale(Record* record) { record->rough *= 1.5L; }

int main() {}
