package container

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/conform/conform/internal/target"
)

// Usage is that of the target's container, without its services. As in docker stats, idle file cache is not memory.
func (r *Running) Usage(ctx context.Context) (target.Usage, error) {
	reply, err := r.docker.ContainerStats(ctx, r.targetID, client.ContainerStatsOptions{})
	if err != nil {
		return target.Usage{}, fmt.Errorf("read the container's statistics: %w", err)
	}
	defer func() { _ = reply.Body.Close() }()
	var stats container.StatsResponse
	if err := json.NewDecoder(reply.Body).Decode(&stats); err != nil {
		return target.Usage{}, fmt.Errorf("read the container's statistics: %w", err)
	}
	memory := stats.MemoryStats
	cache := max(memory.Stats["inactive_file"], memory.Stats["total_inactive_file"]) // cgroup v2 and v1
	return target.Usage{CPUSeconds: float64(stats.CPUStats.CPUUsage.TotalUsage) / 1e9, MemoryBytes: memory.Usage - min(cache, memory.Usage)}, nil
}
