/* What the files of the Asio adapter share. */
#ifndef ASIO_ADAPTER_LOOP_HPP
#define ASIO_ADAPTER_LOOP_HPP

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <cerrno>
#include <loopcheck/adapter.h>
#include <new>
#include <system_error>

struct asio_loop {
    asio::io_context context{1}; /* the hint says that one thread runs it */
    bool is_stop_requested = false;
    /* The descriptor of the watcher that is calling back. It stays registered, since most callbacks
     * wait again. Its number may have been closed and used again, though, so anything else that
     * registers a descriptor calls release_fired first. */
    asio::posix::stream_descriptor *fired = nullptr;

    void release_fired()
    {
        if (fired != nullptr)
            fired->release();
        fired = nullptr;
    }
};

inline asio_loop &loop_of(void *loop)
{
    return *static_cast<asio_loop *>(loop);
}

/* 0, or a negative errno. */
inline int as_errno(const std::error_code &error)
{
    if (!error)
        return 0;
    return error.category() == asio::system_category() ? -error.value() : -EIO;
}

/* Makes a function of the table from one that may throw: guarded<function>::call. */
template <auto function> struct guarded;

template <typename... Arguments, int (*function)(Arguments...)> struct guarded<function> {
    static int call(Arguments... arguments) noexcept
    {
        try {
            return function(arguments...);
        } catch (const std::system_error &error) {
            return as_errno(error.code());
        } catch (const std::bad_alloc &) {
            return -ENOMEM;
        } catch (...) {
            return -EIO;
        }
    }
};

extern const lc_streams asio_streams;
extern lc_bind_fn *const asio_bind;
extern const lc_signals asio_signals;

#endif
