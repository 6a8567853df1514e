// Only the device pass includes this.
#define ANSWER 42
