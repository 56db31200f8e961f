"""Operators of one's own. A `[genes]` table must then list them among a gene's values."""

import egnas


def gatv2(receivers, senders, parameters):
    mixed = receivers + senders
    return (parameters.direction * mixed.where(mixed > 0, 0.2 * mixed)).sum(-1)


def soft_maximum(edges, messages, parameters):
    return edges.sum(edges.softmax(messages * parameters.sharpness) * messages)


egnas.add_attention("gatv2", gatv2, lambda heads, units: {"direction": (heads, units)})
egnas.add_aggregation("softmax", soft_maximum, lambda heads, units: {"sharpness": (units,)})
egnas.add_activation("swish", lambda x: x * x.sigmoid())
