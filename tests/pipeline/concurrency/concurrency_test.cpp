#include <atomic>
#include <numeric>

#include "pipeline/concurrency/thread_pool.hpp"
#include "tests/support/catch.hpp"

namespace driftd {

TEST_CASE("A queue blocks while its weight is at the capacity", "[concurrency]") {
  BoundedQueue<int> queue(10);
  CHECK(queue.push(1, 25));
  auto producer = std::async(std::launch::async, [&] { return queue.push(2, 3); });
  CHECK(producer.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout);
  CHECK(queue.pop() == 1);
  CHECK(producer.get());
  CHECK(queue.get_total_weight() == 3);
  CHECK(BoundedQueue<int>(0).push(1));
}

TEST_CASE("A closed queue yields its items and then the first error", "[concurrency]") {
  BoundedQueue<int> queue(1);
  queue.push(1);
  auto producer = std::async(std::launch::async, [&] { return queue.push(2); });
  queue.close(std::make_exception_ptr(std::runtime_error("socket failure")));
  queue.close();
  CHECK_FALSE(producer.get());
  CHECK(queue.pop() == 1);
  CHECK_THROWS_WITH(queue.pop(), "socket failure");
}

TEST_CASE("A pool of one thread completes its tasks in order before it is destroyed", "[concurrency]") {
  std::vector<int> order;
  {
    ThreadPool pool(1, 4);
    for (int index = 0; index < 100; ++index) pool.post([&order, index] { order.push_back(index); });
  }
  std::vector<int> expected(100);
  std::ranges::iota(expected, 0);
  CHECK(order == expected);
}

TEST_CASE("parallel_for visits each index once and rethrows an exception", "[concurrency]") {
  std::vector<int> visit_counts(GENERATE(0, 1, 1001));
  parallel_for(visit_counts.size(), [&](std::size_t index) { ++visit_counts[index]; });
  CHECK(visit_counts == std::vector(visit_counts.size(), 1));
  const auto fail_at_seven = [](std::size_t index) {
    if (index == 7) throw std::out_of_range("index 7");
  };
  CHECK_THROWS_AS(parallel_for(100, fail_at_seven), std::out_of_range);
}

}  // namespace driftd
