// `x` crashes it, unless it is built with FIXED.

#include <stdio.h>
#include <termios.h>
#include <unistd.h>

int main(void) {
    struct termios found, raw;
    tcgetattr(0, &found);
    raw = found;
    cfmakeraw(&raw);
    tcsetattr(0, TCSANOW, &raw);
    int yanked = 0;
    for (char key = 0; key != 'q';) {
        printf("\033[H\033[2J[x] Cut   [y] Yank   [q] Quit\r\n%d yanked", yanked);
        fflush(stdout);
        if (read(0, &key, 1) != 1) break;
        yanked += key == 'y';
#ifndef FIXED
        if (key == 'x') *(volatile int *)8 = 1;
#endif
    }
    tcsetattr(0, TCSANOW, &found);
    return 0;
}
