/* What jacobi.ddq does, as a C program. Its arguments are n and the tolerance. */
#include <stdio.h>
#include <stdlib.h>

void heat_top(double *u, int n);
double sweep(const double *u, double *v, int n);

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 64;
    double tolerance = argc > 2 ? atof(argv[2]) : 1e-6;
    double *u = calloc(n * n, sizeof *u), *v = calloc(n * n, sizeof *v), change;
    if (!u || !v) return 1;
    heat_top(u, n);
    heat_top(v, n);
    do {
        change = sweep(u, v, n);
        double *old = u;
        u = v;
        v = old;
    } while (tolerance < change);
    printf("%.17g\n", u[n / 2 * n + n / 2]);
    free(u);
    free(v);
    return 0;
}
