/* One sweep of Jacobi's method for Laplace's equation on an n by n grid, whose top edge is held at 1. */
#include <math.h>

void heat_top(double *u, int n) {
    for (int j = 0; j < n; j++) u[j] = 1;
}

/* Writes the next grid to `v`, and returns the sum of the changes. */
double sweep(const double *u, double *v, int n) {
    double change = 0;
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            int at = i * n + j;
            v[at] = 0.25 * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1]);
            change += fabs(v[at] - u[at]);
        }
    return change;
}
