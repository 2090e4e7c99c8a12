package oncall

import (
	"cmp"
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rackwave/rackwave/internal/cluster/observe"
	"github.com/rackwave/rackwave/internal/group"
)

const blockedWayOut = "Fix what the message names. The group's spec.hookPod sets the resources, the nodes and the pull secrets of the hook's pod."

func (g *Group) observer() *observe.Observer {
	return &observe.Observer{Kube: g.kube, Dynamic: g.dynamic, Namespace: g.namespace, Plan: g.Plan, Once: true}
}

func (g *Group) hooks() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: labels.Set{group.LabelGroup: g.Plan.Group, group.LabelRole: group.RoleHook}.String()}
}

// unplanned finds the groups of HelmReleases whose first hook has not got as far as writing
// the plan. Only their hooks can be looked at. It finds none if it cannot read Jobs.
func (c *Client) unplanned(ctx context.Context, name string, planned []*Group) (groups []*Group) {
	jobs, err := c.kube.BatchV1().Jobs(c.namespace).List(ctx, metav1.ListOptions{LabelSelector: group.LabelRole + "=" + group.RoleHook})
	if err != nil {
		return nil
	}
	for _, job := range jobs.Items {
		if !ofRelease(&job.Spec.Template.Spec) {
			continue
		}
		plan := &group.Plan{Group: job.Labels[group.LabelGroup]}
		same := func(g *Group) bool { return g.namespace == job.Namespace && g.Plan.Group == plan.Group }
		if (name == "" || name == plan.Group) && !slices.ContainsFunc(planned, same) && !slices.ContainsFunc(groups, same) {
			plan.Spec.SetDefaults()
			groups = append(groups, &Group{Client: c.in(job.Namespace), Plan: plan})
		}
	}
	return groups
}

// unrecordedStep finds a hook whose fate the journal does not hold, or nil. The last step may be nil.
func (g *Group) unrecordedStep(ctx context.Context, last *StepStatus) (*StepStatus, error) {
	pods, err := g.kube.CoreV1().Pods(g.namespace).List(ctx, g.hooks())
	if err != nil {
		return nil, err
	}
	return cmp.Or(g.blockedStep(ctx, pods.Items, last), g.refusedStep(pods.Items, last), killedStep(pods.Items, last)), nil
}

// blockedStep finds a hook that cannot start, and so cannot say so itself.
func (g *Group) blockedStep(ctx context.Context, pods []corev1.Pod, last *StepStatus) *StepStatus {
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodPending {
			continue
		}
		if obstacle := g.observer().PodObstacle(ctx, &pod); obstacle != "" {
			return blocked(pod.Labels[batchv1.JobNameLabel], pod.CreationTimestamp, obstacle)
		}
	}
	// Someone who may not read Jobs still gets the rest of the status.
	jobs, err := g.kube.BatchV1().Jobs(g.namespace).List(ctx, g.hooks())
	if err != nil {
		return nil
	}
	return g.blockedJob(ctx, jobs.Items, last)
}

// blockedJob finds the newest Job that has no pod, or that ran out of time after the last step's last word.
func (g *Group) blockedJob(ctx context.Context, jobs []batchv1.Job, last *StepStatus) *StepStatus {
	slices.SortStableFunc(jobs, func(a, b batchv1.Job) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, job := range jobs {
		expired := observe.JobExpired(&job)
		podless := !observe.JobFinished(&job) && job.Status.Active == 0
		endedTheSync := !expired.IsZero() && (last == nil || expired.After(last.Time))
		if job.DeletionTimestamp != nil || !podless && !endedTheSync {
			continue
		}
		obstacle := g.observer().JobObstacle(ctx, &job)
		switch {
		case obstacle == "":
		case podless:
			return blocked(job.Name, job.CreationTimestamp, obstacle)
		default:
			return &StepStatus{
				Name: job.Name, State: StepFailed, Time: expired.UTC(),
				Message: "the hook did not start within timeouts.hookStart: " + obstacle, WayOut: blockedWayOut + " Then sync again.",
			}
		}
	}
	return nil
}

func blocked(job string, since metav1.Time, obstacle string) *StepStatus {
	return &StepStatus{Name: job, State: StepBlocked, Time: since.UTC(), Message: "the hook cannot start: " + obstacle, WayOut: blockedWayOut}
}
