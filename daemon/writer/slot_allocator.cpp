#include "daemon/writer/slot_allocator.hpp"

#include <algorithm>
#include <format>

namespace driftd {

SlotAllocator::SlotAllocator(std::shared_ptr<SeriesDirectory> directory, std::string name_prefix, DatasetSpec spec,
                             PartGrowthPolicy growth)
    : directory_(std::move(directory)),
      name_prefix_(std::move(name_prefix)),
      spec_(std::move(spec)),
      growth_(growth),
      stripe_parts_(growth.stripe_count) {}

Slot SlotAllocator::allocate_slot() {
  const std::size_t stripe = row_count_ % stripe_parts_.size();
  std::shared_ptr<PartFile>& part = stripe_parts_[stripe];
  if (!part || row_count_ == part->get_spec().first_row + part->get_spec().capacity * stripe_parts_.size()) {
    const std::uint64_t capacity =
        std::max(growth_.initial_capacity, row_count_ / stripe_parts_.size() / growth_.growth_divisor);
    const std::string name = std::format("{}_{:03}.h5", name_prefix_, part_count_);
    part = std::make_shared<PartFile>(directory_, PartSpec{name, {spec_}, row_count_, stripe_parts_.size(), capacity});
    ++part_count_;
  }
  return {part, row_count_++, stripe};
}

}  // namespace driftd
