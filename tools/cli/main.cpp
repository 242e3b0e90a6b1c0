// The inlay command.
int main() { return 2; }
