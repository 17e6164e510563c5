// This follows a kernel's source, and leaves the types of its parameters in the PTX.
// A code is kind + 4 * size + 64 * passing. `compile.rs` reads it.
namespace ddq_reflection {

enum Kind : unsigned { OTHER, INTEGER, REAL };
enum Passing : unsigned { VALUE, READ, WRITE };

template <unsigned N> struct Is { enum : unsigned { value = N }; };

template <class T, bool = __is_enum(T)> struct Scalar : Is<OTHER> {};
template <class T> struct Scalar<T, true> : Is<INTEGER + 4 * sizeof(T)> {};
template <class T> struct Element : Scalar<T> {};

#define DDQ_SCALAR(T, kind) template <> struct Scalar<T> : Is<kind + 4 * sizeof(T)> {};
#define DDQ_VECTOR(V, T) template <> struct Element<V> : Scalar<T> {};
#define DDQ_FAMILY(T, name, kind) \
    DDQ_SCALAR(T, kind) DDQ_VECTOR(name##2, T) DDQ_VECTOR(name##3, T) DDQ_VECTOR(name##4, T)
DDQ_SCALAR(bool, INTEGER)
DDQ_SCALAR(char, INTEGER)
DDQ_FAMILY(signed char, char, INTEGER)
DDQ_FAMILY(unsigned char, uchar, INTEGER)
DDQ_FAMILY(short, short, INTEGER)
DDQ_FAMILY(unsigned short, ushort, INTEGER)
DDQ_FAMILY(int, int, INTEGER)
DDQ_FAMILY(unsigned, uint, INTEGER)
DDQ_FAMILY(long, long, INTEGER)
DDQ_FAMILY(unsigned long, ulong, INTEGER)
DDQ_FAMILY(long long, longlong, INTEGER)
DDQ_FAMILY(unsigned long long, ulonglong, INTEGER)
DDQ_FAMILY(float, float, REAL)
DDQ_FAMILY(double, double, REAL)

template <class T> struct Code : Is<Scalar<T>::value + 64 * VALUE> {};
template <class T> struct Code<T *> : Is<Element<T>::value + 64 * WRITE> {};
template <class T> struct Code<volatile T *> : Code<T *> {};
template <class T> struct Code<const T *> : Is<Element<T>::value + 64 * READ> {};
template <class T> struct Code<const volatile T *> : Code<const T *> {};

// The last byte is never 0, so PTX lists every byte.
template <unsigned N> struct Codes { unsigned char bytes[N + 1]; };

template <class... Ts> __device__ constexpr Codes<sizeof...(Ts)> describe(void (*)(Ts...)) {
    return {{Code<Ts>::value..., 255}};
}

}

__device__ auto ddq_parameters = ddq_reflection::describe(static_cast<decltype(&DDQ_KERNEL)>(nullptr));
