"""The graph neural network, in PyTorch Geometric. Only training imports this module.

Shapes name N past tasks, B new tasks, H heads, K patterns, P pipelines and T traits.
"""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pipelore.metalearn.gnn.neighbourhood import OTHER_LINK_FEATURES
from pipelore.metalearn.gnn.traits import TRAIT_FEATURES

# Importing it uses a part of torch that is deprecated, which no user can do anything about.
with warnings.catch_warnings(action="ignore", category=FutureWarning):
    from torch_geometric.nn import SimpleConv

HEADS = 4  # of a network that is trained, and one more, which attends for run time


class PatternConv(nn.Module):
    """Past tasks -> patterns -> past tasks: how much of a new task's patterns each one shows.

        affinity(n) = sum over the patterns k that both show of share(k) ^ -softplus(w)

    A pattern is known by how common it is, so one that was added after training counts too.
    """

    def __init__(self) -> None:
        super().__init__()
        self.rarity = nn.Parameter(torch.zeros(1))
        self.gather = SimpleConv(aggr="sum", node_dim=0)

    def forward(self, offsets: Tensor, edges: Tensor, new_shows: Tensor) -> Tensor:
        tasks, patterns = offsets.size(0), new_shows.size(0)
        votes = torch.softmax(offsets, dim=0)
        shares = self.gather((votes, None), edges, size=(tasks, patterns))  # [K, B]
        weights = new_shows * (shares + 0.01) ** -nn.functional.softplus(self.rarity)
        return self.gather((weights, None), edges.flip(0), size=(patterns, tasks))  # [N, B]


class TaskAttention(nn.Module):
    """New task <- past tasks.

        attention = softmax over past tasks of (offset - softplus(W) . (link, -log affinity))

    Twins, which predict the same thing in the same family, have their own softmax and share.
    """

    def __init__(self, fields: int, heads: int) -> None:
        super().__init__()
        shape = fields + OTHER_LINK_FEATURES + 1, heads + 1
        self.distance = nn.Parameter(torch.randn(shape) * 0.5 - 2.5)
        self.twin_share = nn.Parameter(torch.zeros(heads + 1))

    def forward(self, links: Tensor, affinity: Tensor, offsets: Tensor, is_twin: Tensor) -> Tensor:
        weights = nn.functional.softplus(self.distance)
        logits = offsets[..., None] - links @ weights[:-1] + affinity.log()[..., None] * weights[-1]
        is_twin = is_twin[..., None]
        among_twins = torch.softmax(logits - 1e4 * (1 - is_twin), dim=0)
        among_others = torch.softmax(logits - 1e4 * is_twin, dim=0)
        # Training knows a twin by one fold, which is weaker evidence than a real earlier run.
        share = (1 + torch.sigmoid(self.twin_share)) / 2 * is_twin.amax(dim=0)
        return share * among_twins + (1 - share) * among_others  # [N, B, H + 1]


def along_outcomes(attention: Tensor, values: Tensor) -> Tensor:
    """Past tasks -> pipelines: [P, B, H] sums of attention times each edge's value.

    Most pairs have an edge, so a product with the adjacency matrix is far quicker than a scatter.
    """
    return torch.einsum("nbh,np->pbh", attention, values)


class TraitConv(nn.Module):
    """Pipelines -> traits -> pipelines: what to expect of a pipeline from those that are like it.

    sums(t)  = sum over pipelines p with the trait t of sums(p)
    prior(p) = mean over its traits t of sums(t) / support(t), weighted by exp(w . features(t))
    """

    def __init__(self) -> None:
        super().__init__()
        self.relevance = nn.Parameter(torch.zeros(TRAIT_FEATURES))
        self.gather = SimpleConv(aggr="sum", node_dim=0)

    def forward(self, sums: Tensor, edges: Tensor, traits: Tensor) -> Tensor:
        pipelines, count = sums.size(0), traits.size(0)
        by_trait = self.gather((sums, None), edges, size=(pipelines, count))  # [T, 3, B, H]
        weights = torch.exp(traits @ self.relevance)[:, None, None, None]
        means = weights * by_trait / (by_trait[:, :1] + 1e-3)
        mixed = self.gather((means, None), edges.flip(0), size=(count, pipelines))
        return mixed / (mixed[:, :1] + 1e-9)  # [P, 3, B, H]


class RecommenderNetwork(nn.Module):
    """Predicts each pipeline's regret and gain as attention-weighted means over past tasks.

        gain(n, p) = max(0, incumbent_regret(n) - regret(n, p))

    That is why the attention weights are the true explanation of a recommendation. With uniform
    attention, picking the largest gain again and again is the greedy portfolio.
    """

    def __init__(self, fields: int, heads: int = HEADS) -> None:
        super().__init__()
        self.patterns = PatternConv()
        self.attend = TaskAttention(fields, heads)
        self.traits = TraitConv()
        self.log_prior_weight = nn.Parameter(torch.full([heads + 1], -4.0))
        self.head_logits = nn.Parameter(torch.zeros(heads))

    def forward(
        self,
        links: Tensor,
        offsets: Tensor,
        is_twin: Tensor,
        new_shows: Tensor,
        floors: Tensor,
        outcomes: Tensor,
        is_known: Tensor,
        pattern_edges: Tensor,
        trait_edges: Tensor,
        traits: Tensor,
    ) -> tuple[Tensor, ...]:
        """Regret, gain, failure and delay [P, B], and the two factors of a past task's weight.

        Those are `attention` [N, B, H] and `scale` [P, B, H], to be summed over the heads.
        `outcomes` and `is_known` [3, N, P] hold the edges' regrets, failures and delays.
        `floors` [N, B] is the incumbent regret. The parameters' names are the ONNX file's inputs.
        """
        affinity = self.patterns(offsets, pattern_edges, new_shows)
        every_head = self.attend(links, affinity, offsets, is_twin)
        attention, for_time = every_head[..., :-1], every_head[..., -1:]
        prior_weights = torch.exp(self.log_prior_weight)
        prior_weight, time_prior_weight = prior_weights[:-1], prior_weights[-1:]
        mixture = torch.softmax(self.head_logits, dim=0)

        gains = torch.relu(floors.T[..., None] - outcomes[0]) * is_known[0]  # [B, N, P]
        sums = torch.stack(
            [
                along_outcomes(attention, is_known[0]),
                along_outcomes(attention, outcomes[0]),
                (attention.permute(1, 2, 0) @ gains).permute(2, 0, 1),
            ],
            dim=1,
        )
        scale = mixture / (sums[:, 0] + prior_weight)
        sums = sums + prior_weight * self.traits(sums, trait_edges, traits)
        means = (sums * scale[:, None]).sum(dim=-1)

        def shrunk_mean(heads: Tensor, part: int, prior: Tensor) -> Tensor:
            support = along_outcomes(heads, is_known[part])
            return along_outcomes(heads, outcomes[part]) / (support + prior)

        failure = (mixture * shrunk_mean(attention, 1, prior_weight)).sum(dim=-1)
        delay = shrunk_mean(for_time, 2, time_prior_weight)[..., 0]
        return means[:, 1], means[:, 2], failure, delay, attention, scale


@torch.no_grad()
def averaged(networks: Sequence[RecommenderNetwork]) -> RecommenderNetwork:
    """One network that has the heads of them all, and so predicts about their predictions' mean.

    It is not exact, as the few weights that belong to no head are averaged, like the head for time.
    """
    states = [network.state_dict() for network in networks]
    joined = {name: torch.stack([each[name] for each in states]) for name in states[0]}
    state = {name: stacked.mean(dim=0) for name, stacked in joined.items()}
    for name in "attend.distance", "attend.twin_share", "log_prior_weight":
        state[name] = torch.cat([*joined[name][..., :-1], state[name][..., -1:]], dim=-1)
    state["head_logits"] = joined["head_logits"].log_softmax(dim=1).flatten()
    fields = len(state["attend.distance"]) - OTHER_LINK_FEATURES - 1
    network = RecommenderNetwork(fields, len(state["head_logits"]))
    network.load_state_dict(state)
    return network
