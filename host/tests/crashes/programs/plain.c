// Goes wrong in the way that its argument names, for a sanitizer to notice.

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static int draw(const char *way, int rows) {
    if (strcmp(way, "null") == 0) *(volatile int *)8 = 1;
    if (strcmp(way, "heap") == 0) return strlen(strcpy(malloc(rows), way));
    return INT_MAX - 1 + rows;
}

int main(int count, char **arguments) { return draw(arguments[1], count) == 0; }
