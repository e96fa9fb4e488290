// Choosing the channels-last layout (NHWC) for f32 images.
//
// Convolutions and the nodes that work in either layout form connected components, joined by the images that pass
// between them. A component changes its layout as a whole, if its convolutions gain more than the transposes at its
// boundary cost. The choice is saved with the program, so it must not depend on the CPU: it assumes the widest vectors.
#pragma once

#include <wick/passes/fusion/epilogue.hpp>
#include <wick/passes/layout.hpp>

namespace wick::detail {

inline constexpr double never_gains = -math::infinity;

/// A rough count of the cycles that a convolution saves with its channels last, where vectors run along its filters
/// instead of its pixels and no patches are built.
inline double channels_last_gain(const Shape& weight, const Shape& result, Span<const i64> attributes) {
  const i64 groups = attributes[0];
  const auto filled = [](i64 count) { return static_cast<double>((count + 15) & -16); };
  const auto images = static_cast<double>(result[0]);
  const auto elements = static_cast<double>(result.numel());
  const i64 filters = weight[0] / groups;
  const i64 pixels = result[2] * result[3];
  if (groups > 1 && weight[1] == 1) return filters == 1 && groups >= 8 ? 2 * elements : never_gains;
  const double steps = images * static_cast<double>(groups * weight.numel(1, 4));
  const double patches = static_cast<double>(pixels) / (weight[2] * weight[3] > 1 ? 4 : 8);
  const double plain = steps * (static_cast<double>(filters) * filled(pixels) / 31 + patches) + elements / 2;
  // Multiply-adds in a cycle. A tile of few filters waits for its loads, and Winograd's method saves many.
  double rate = filters <= 16 ? 16 : filters <= 32 ? 24 : 30;
  const auto is_dense = [&](int axis) {
    const ops::Window window = ops::Window::read(attributes.data(), 1, axis);
    return weight[2 + axis] == 3 && window.stride == 1 && window.dilation == 1;
  };
  if (groups == 1 && is_dense(0) && is_dense(1) && std::min(filters, weight[1]) >= 16 && result[0] * pixels >= 48)
    rate *= 1.6;
  return plain - steps * filled(filters) * static_cast<double>(pixels) / rate;
}

class ChannelsLastPass {
 public:
  using Site = Rewriter<fusion("channels_last")>;

  explicit ChannelsLastPass(Site site) : site_{site} {}

  void run() {
    const std::vector<Node> nodes = graph_.nodes();
    for (const Node node : nodes) survey(node);
    charge_for_boundaries();
    std::vector<Node> chosen;
    for (const Node node : nodes)
      if (is_member(node) && members_[component_of(node)].gain > 0) chosen.push_back(node);
    for (const Node node : chosen) convert(node);
    if (chosen.empty()) return;
    // The transposes that nothing needs would count as users.
    remove_dead_code(graph_);
    for (const Node node : graph_.nodes())
      if (applies(graph_, node, Op::conv2d_channels_last)) take_epilogue(node);
    simplify_layout(graph_);
  }

 private:
  using Order = std::array<int, 4>;
  static constexpr Order to_last{0, 2, 3, 1};
  static constexpr Order to_second{0, 3, 1, 2};
  static constexpr i64 height_and_width = 0b1100;

  struct Member {
    Node parent = Node::none;  ///< Leads to the member that stands for the component.
    double gain = 0;           ///< In cycles. That member has the whole component's.
  };

  static Type permuted(const Type& type, const Order& order) {
    Type result = type;
    for (int dim = 0; const int from : order) {
      result.shape[dim] = type.shape[from];
      result.set_label(dim++, type.label(from));
    }
    return result;
  }

  const NodeRecord& record(Node node) const { return ir_of(graph_).nodes[node]; }
  int rank(Value value) const { return type_of(graph_, value).shape.rank; }
  bool is_known(Value value) const { return are_known(graph_, {&value, 1}, site_.context); }
  bool is_member(Node node) const {
    return static_cast<int>(node) < members_.size() && members_[node].parent != Node::none;
  }
  bool is_inside(Value value) const { return rank(value) == 4 && is_member(graph_.producer(value)); }

  bool permutes(Node node, const Order& order) const {
    return applies(graph_, node, Op::permute) && ranges::equal(graph_.attributes(node), order);
  }

  /// The operands that change their layout with the node.
  Graph::Values images_of(Node node) const {
    Graph::Values operands = graph_.operands(node);
    if (record(node).op == Op::conv2d) operands.resize(1);
    return operands;
  }

  Node component_of(Node node) {
    while (members_[node].parent != node) node = members_[node].parent = members_[members_[node].parent].parent;
    return node;
  }

  /// A convolution's weight, and the scales of its filters if it is still their product.
  Graph::Values factors_of(Value weight) const {
    const Node node = graph_.producer(weight);
    return scales_filters(graph_, node) ? graph_.operands(node) : Graph::Values{weight};
  }

  /// True if a padded copy of the image would take much more memory than the image, as with a wide dilation.
  bool is_mostly_padding(Node convolution) const {
    const Shape x = graph_.shape(graph_.operands(convolution)[0]);
    const auto padded = [&](int dim, std::string_view before, std::string_view after) {
      return static_cast<double>(x[dim]) + graph_.attribute(convolution, before) + graph_.attribute(convolution, after);
    };
    const double floats =
        padded(2, "pad_top", "pad_bottom") * padded(3, "pad_left", "pad_right") * static_cast<double>(x[1]);
    return floats > static_cast<double>(3 * x.numel(1, 4) + (1 << 17));
  }

  double gain_of(Node convolution) const {
    const Graph::Values operands = graph_.operands(convolution);
    const Shape weight = graph_.shape(operands[1]);
    const bool is_frozen = are_known(graph_, factors_of(operands[1]), site_.context);
    if (graph_.dtype(operands[0]) != DType::f32 || !is_frozen || weight.numel() == 0) return never_gains;
    if (weight.numel(1, 4) > most_filter_weights || (weight[1] > 1 && is_mostly_padding(convolution)))
      return never_gains;
    constexpr double outweighs_transposes = 0x1p62;
    if (graph_.attribute(convolution, "groups") == 1 &&
        (site_.context.has_integer_layers || applies(graph_, graph_.producer(operands[0]), Op::fake_quantize)))
      return outweighs_transposes;
    return channels_last_gain(weight, graph_.shape(graph_.results(convolution)[0]), graph_.attributes(convolution));
  }

  /// True if the node is as good with the channels last.
  bool can_follow(Node node) const {
    const Graph::Values operands = graph_.operands(node);
    // The layer after this must see it, and not a transpose.
    if (record(node).op == Op::fake_quantize) return rank(operands[0]) == 4;
    if (!ranges::any_of(operands, [&](Value value) { return is_inside(value); })) return false;
    const Type& x = type_of(graph_, operands[0]);
    switch (const Op op = record(node).op) {
      case Op::max_pool2d:
      case Op::avg_pool2d: return x.dtype == DType::f32;
      case Op::adaptive_avg_pool2d:
      case Op::adaptive_max_pool2d:
        // These refuse an empty image, which a reduction may not.
        return graph_.attributes(node) == std::vector<i64>{1, 1} && x.label(2) == Type::fixed &&
               x.label(3) == Type::fixed;
      case Op::mean:
      case Op::sum:
      case Op::amax: return graph_.attributes(node)[0] == height_and_width;
      case Op::cat: return true;
      default:
        return pointwise_operators.contains(op) && ranges::all_of(operands, [&](Value value) {
                 return rank(value) == 4 || (rank(value) < 4 && !graph_.is_dynamic(value));
               });
    }
  }

  void survey(Node node) {
    if (record(node).kind != NodeKind::call_function || !has_fixed_attributes(graph_, node)) return;
    const bool convolves = record(node).op == Op::conv2d;
    const double gain = convolves ? gain_of(node) : 0;
    // Keep a slightly slower convolution in NHWC if that saves two transposes.
    if (convolves ? gain + transpose_cost(graph_.operands(node)[0]) + transpose_cost(graph_.results(node)[0]) <= 0
                  : !can_follow(node))
      return;
    members_[node] = {node, gain};
    for (const Value image : images_of(node)) {
      if (!is_inside(image)) continue;
      const Node ours = component_of(node);
      const Node theirs = component_of(graph_.producer(image));
      if (ours == theirs) continue;
      members_[ours].parent = theirs;
      members_[theirs].gain += members_[ours].gain;
    }
  }

  /// A transpose takes about a cycle for each element, unless it moves none.
  double transpose_cost(Value value) const {
    const Shape shape = graph_.shape(value);
    const bool is_view = shape.rank < 3 || shape[shape.rank - 3] == 1 || shape.numel(shape.rank - 2, shape.rank) == 1;
    return is_view ? 0 : static_cast<double>(shape.numel());
  }

  void charge_for_boundaries() {
    Pool<List<Node>, Value> payers{ir_of(graph_).values.size()};
    for (const Node node : graph_.nodes()) {
      if (!is_member(node)) continue;
      const Node component = component_of(node);
      const auto charge = [&](Value value) {
        if (ranges::count(payers[value], component) == 0)
          members_[payers[value].push_back(component)].gain -= transpose_cost(value);
      };
      for (const Value image : images_of(node))
        if (!is_inside(image) && !is_known(image) && !permutes(graph_.producer(image), to_second)) charge(image);
      const Value result = graph_.results(node)[0];
      for (const Node user : graph_.users(result))
        if (!is_member(user) && !permutes(user, to_last)) charge(result);
    }
  }

  /// As `Rewriter::fuse`, for a result that has another layout than any value so far.
  Value insert_typed(Node before, Site::Produced op, const Graph::Values& operands,
                     const AttributeArguments& attributes, const Type& type) {
    const Value result = ir_of(graph_).result(site_.fuse(before, before, op, operands, attributes, {}));
    ir_of(graph_).values[result].type = type;
    return result;
  }

  Value insert_permute(Node before, Value x, const Order& order) {
    return insert_typed(before, Op::permute, {x}, {order.begin(), order.end()}, permuted(type_of(graph_, x), order));
  }

  /// `value` with its channels last, for `user`.
  Value with_channels_last(Node user, Value value) {
    if (permutes(graph_.producer(value), to_second)) return graph_.operands(graph_.producer(value))[0];
    if (rank(value) == 0) return value;
    const Value original = value;
    transposed_.resize(ir_of(graph_).values.size());
    for (const Value known : transposed_[original])
      if (record(graph_.producer(known)).region == record(user).region) return known;
    if (const Shape shape = graph_.shape(value); shape.rank < 4) {
      Shape whole{1, 1, 1, 1};
      for (int dim = 0; dim < shape.rank; ++dim) whole[4 - shape.rank + dim] = shape[dim];
      value = site_.insert_reshape(user, value, whole);
    }
    return transposed_[original].push_back(insert_permute(user, value, to_last));
  }

  /// Replaces the node by one with the channels last and a transpose back, which the next such node looks through.
  void convert(Node node) {
    Graph::Values operands = graph_.operands(node);
    for (std::size_t index = 0; const Value image : images_of(node))
      operands[index++] = with_channels_last(node, image);
    AttributeArguments attributes = attribute_arguments(graph_, node);
    const Value old = graph_.results(node)[0];
    Site::Produced op{record(node)};
    switch (record(node).op) {
      case Op::conv2d: {
        op = Op::conv2d_channels_last;
        const AttributeArguments none = EpilogueMatch{}.attributes();
        attributes.insert(attributes.begin(), none.begin(), none.end());
        const i64 filters = graph_.shape(operands[1])[0];
        site_.ensure_bias(node, operands, filters);
        const Graph::Values factors = factors_of(operands[1]);
        operands[1] = factors[0];
        operands.push_back(factors.size() == 2 ? site_.insert_reshape(node, factors[1], {filters})
                                               : site_.insert_filled(node, filters, 1));
        break;
      }
      case Op::max_pool2d: op = Op::max_pool2d_channels_last; break;
      case Op::avg_pool2d: op = Op::avg_pool2d_channels_last; break;
      case Op::adaptive_avg_pool2d:
      case Op::adaptive_max_pool2d:
        op = record(node).op == Op::adaptive_avg_pool2d ? Site::Produced{Op::mean} : Site::Produced{Op::amax};
        attributes = {height_and_width >> 1, true};
        break;
      case Op::mean:
      case Op::sum:
      case Op::amax: attributes[0] = height_and_width >> 1; break;
      case Op::cat: attributes[0] = to_second[static_cast<std::size_t>(attributes[0].integer)]; break;
      default: break;
    }
    const bool is_image = rank(old) == 4;
    const Type type = is_image ? permuted(type_of(graph_, old), to_last) : type_of(graph_, old);
    const Value result = insert_typed(node, op, operands, attributes, type);
    for (const Node user : graph_.users(old))
      if (permutes(user, to_last) && graph_.can_replace(graph_.results(user)[0], result))
        replace_node(graph_, user, {result});
    replace_node(graph_, node, {is_image ? insert_permute(node, result, to_second) : result});
  }

  void take_epilogue(Node node) {
    const EpilogueMatch match = match_epilogue(graph_, graph_.results(node)[0]);
    if (match.nodes.size() == 1) return;
    Graph::Values operands = graph_.operands(node);
    if (match.residual != Value::none) operands.push_back(match.residual);
    AttributeArguments attributes = attribute_arguments(graph_, node);
    for (std::size_t index = 0; const AttributeArgument& ending : match.attributes()) attributes[index++] = ending;
    site_.fuse(match.nodes.back(), node, Op::conv2d_channels_last, operands, attributes, {match.result});
    erase_nodes(graph_, match.nodes);
  }

  Site site_;
  Graph& graph_ = site_.graph;
  Pool<Member, Node> members_{ir_of(graph_).nodes.size()};
  Pool<List<Value>, Value> transposed_;  ///< At most one in each region.
};

/// It counts any convolution as a change, since one that stays as it is may have scaled filters left to fold.
inline bool rewrite(ChannelsLastPass::Site site) {
  ChannelsLastPass{site}.run();
  return true;
}

}  // namespace wick::detail
