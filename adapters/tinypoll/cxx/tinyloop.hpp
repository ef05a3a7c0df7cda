// SPDX-License-Identifier: MIT
// A whole event loop on poll(2): one-shot timers, and one-shot watchers of descriptors.
#pragma once

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdint>
#include <functional>
#include <map>
#include <poll.h>
#include <system_error>
#include <utility>
#include <vector>

namespace tiny
{

class Loop
{
  public:
    using Clock = std::chrono::steady_clock;
    // A timer is its deadline and its number, so equal deadlines keep their order.
    using Timer = std::pair<Clock::time_point, uint64_t>;
    using Watcher = uint64_t;

    Timer after(Clock::duration delay, std::function<void()> callback)
    {
        const Timer timer{Clock::now() + delay, ++count};
        timers.emplace(timer, std::move(callback));
        return timer;
    }

    // The callback gets poll's `revents`.
    Watcher watch(int fd, short events, std::function<void(short)> callback)
    {
        watchers.emplace(++count, Watch{{fd, events, 0}, std::move(callback)});
        return count;
    }

    void cancel(Timer timer)
    {
        timers.erase(timer);
    }

    void cancel(Watcher watcher)
    {
        watchers.erase(watcher);
    }

    // Polls once, and runs what was ready then. Throws std::system_error if poll fails.
    void turn(bool block)
    {
        std::vector<pollfd> fds;
        std::vector<Watcher> polled;
        for (const auto &[watcher, watch] : watchers) {
            fds.push_back(watch.descriptor);
            polled.push_back(watcher);
        }
        if (poll(fds.data(), fds.size(), block ? timeout_ms() : 0) < 0 && errno != EINTR)
            throw std::system_error(errno, std::generic_category(), "poll");

        const Clock::time_point now = Clock::now();
        for (size_t i = 0; i < fds.size(); i++)
            if (fds[i].revents != 0 && watchers.count(polled[i]) != 0)
                watchers.extract(polled[i]).mapped().callback(fds[i].revents);
        while (!timers.empty() && timers.begin()->first.first < now)
            timers.extract(timers.begin()).mapped()();
    }

  private:
    struct Watch {
        pollfd descriptor;
        std::function<void(short)> callback;
    };

    int timeout_ms() const
    {
        if (timers.empty())
            return -1;
        const auto left = timers.begin()->first.first - Clock::now();
        const int64_t ms = std::chrono::ceil<std::chrono::milliseconds>(left).count();
        return static_cast<int>(std::clamp<int64_t>(ms, 0, INT_MAX));
    }

    std::map<Timer, std::function<void()>> timers;
    std::map<Watcher, Watch> watchers;
    uint64_t count = 0;
};

} // namespace tiny
