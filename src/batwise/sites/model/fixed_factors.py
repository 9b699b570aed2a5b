"""The part of a job's priority that is settled when it is submitted."""

from batwise.sites.config.site import Partition, Qos, Site, capacity
from batwise.sites.jobs.requests import Request
from batwise.sites.model.hardware import Listed


class FixedFactors:
    """The weighted factors of a priority that never change: all but age and fair share."""

    def __init__(self, site: Site) -> None:
        value, flags = site.settings.value, site.settings.value("PriorityFlags")
        multifactor = value("PriorityType") == "multifactor"

        def weight(factor: str, flag: str, values: list[int]) -> float:
            raw = {f"NO_NORMAL_{flag}", "NO_NORMAL_ALL"} & set(flags)
            largest = 1 if raw else max(values, default=0)
            return multifactor * value(f"PriorityWeight{factor}") / (largest or 1)

        self._partition = weight("Partition", "PART", [part.job_factor for part in site.partitions])
        self._qos = weight("QOS", "QOS", [qos.priority for qos in site.qos])
        self._association = weight("Assoc", "ASSOC", [a.priority for a in site.associations])
        self._size = multifactor * value("PriorityWeightJobSize")
        self._small, self._by_time = value("PriorityFavorSmall"), "SMALL_RELATIVE_TO_TIME" in flags
        self._nodes, self._cpus = len(site.nodes), site.cpus
        weights = value("PriorityWeightTRES") if multifactor else {}
        raw = {"NO_NORMAL_TRES", "NO_NORMAL_ALL"} & set(flags)
        self._resources: dict[str, dict[str, float]] = {}
        for part in site.partitions:
            total = capacity(site.nodes_of(part)) if weights else {}
            self._resources[part.name] = {
                name: weights[name] / (1 if raw else total[name])
                for name in weights
                if total.get(name)
            }

    def total(
        self, request: Request, shape: Listed, partition: Partition, qos: Qos, association: int
    ) -> float:
        # Once Slurm has tested a job for whole nodes, it counts all their CPUs.
        cpus = (shape.held_cpus if shape.whole else shape.asked["cpu"]) / self._cpus
        nodes = request.nodes / self._nodes
        size = (nodes + cpus) / 2
        if self._by_time:
            size = max(nodes, cpus)
            size /= max(1.0, request.walltime // 60)
        size = min(1.0, size)
        total = self._size * (1 - size if self._small else size) + self._qos * qos.priority
        total += self._partition * partition.job_factor + self._association * association
        if weights := self._resources[partition.name]:
            amounts = shape.asked | {"node": request.nodes}
            total += sum(weight * amounts.get(name, 0) for name, weight in weights.items())
        return total
