// `x` always crashes it, and `y` does in one start of three. With an argument, it has no bug.

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <termios.h>
#include <unistd.h>

int main(int count, char **arguments) {
    (void)arguments;
    unsigned char coin = 0;
    struct termios found, raw;
    if (getrandom(&coin, 1, 0) != 1) return 1;
    tcgetattr(0, &found);
    raw = found;
    cfmakeraw(&raw);
    tcsetattr(0, TCSANOW, &raw);
    for (char keys[4096] = ""; keys[0] != 'q';) {
        printf("\033[H\033[2J[x] Cut   [y] Yank   [q] Quit");
        fflush(stdout);
        if (read(0, keys, sizeof keys) <= 0) break;
        if (count == 1 && keys[0] == 'x') *(volatile int *)8 = 1;
        if (count == 1 && keys[0] == 'y' && coin % 3 == 0) abort();
    }
    tcsetattr(0, TCSANOW, &found);
    return 0;
}
