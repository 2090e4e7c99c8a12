package group

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Rules returns the permissions that the plan's hooks need, given their Jobs' names.
//
// Hooks create their own objects by server-side apply, the one way to create
// that RBAC can limit to a name. Pods and lists cannot be limited so; nor can
// scaling, which must reach racks that the plan no longer names; nor can the dry
// run that checks a rack's replacement while the rack still exists. The guard
// narrows these, and knows the hook of a renamed group by its right to patch a rack by name.
func (p *Plan) Rules(engine Engine, jobs []string) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	allow := func(apiGroup, resource string, names []string, verbs ...string) {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{apiGroup}, Resources: []string{resource}, ResourceNames: names, Verbs: verbs})
	}
	journal := []string{JournalName(p.Group)}

	allow("", "configmaps", []string{PlanName(p.Group)}, "get", "list", "watch", "patch")
	allow("", "configmaps", []string{JournalName(p.Group), HistoryName(p.Group)}, "get", "create", "patch")
	if p.Release != "" {
		allow("", "configmaps", []string{PlanName(p.Group)}, "create")
		allow("", "configmaps", []string{p.ObjectName(RolePlan)}, "get")
	}
	allow("coordination.k8s.io", "leases", journal, "get", "create", "patch", "update")
	// Only Events say why a pod cannot be created, or its volume bound or mounted.
	allow("", "events", nil, "create", "list")
	// Pods may have claims although the plan has none: an operator's, or those of a rack that has left the source.
	allow("", "persistentvolumeclaims", nil, "list")
	if engine == Flux {
		allow("batch", "jobs", nil, "list", "delete")
		// Only a cleanup has a deadline to extend.
		jobs = nil
	}
	if engine == Helm {
		jobs = []string{p.ObjectName(StepPrepare), p.ObjectName(JobStart), p.ObjectName(JobRoll)}
		allow("batch", "jobs", jobs[1:], "delete")
	}
	allow("batch", "jobs", append(slices.Clip(jobs), CleanupJobName(p.Group)), "list", "patch")

	sets, deployments := slices.Concat(p.Names(StatefulSet), p.SiblingRacks(), p.Spec.Retire), p.Names(Deployment)
	if len(sets)+len(deployments) == 0 {
		return rules
	}
	allow("apps", "statefulsets", nil, "list", "watch")
	allow("", "pods", nil, "list", "watch")
	if len(deployments) > 0 {
		allow("apps", "deployments", deployments, "get")
	}
	if len(sets) == 0 {
		return rules
	}
	allow("apps", "statefulsets", sets, "get", "patch", "delete")
	allow("apps", "statefulsets", nil, "create")
	allow("apps", "statefulsets/scale", nil, "patch")
	if engine != ArgoCD {
		allow("apps", "statefulsets", nil, "delete")
	}
	allow("apps", "controllerrevisions", nil, "get")
	allow("", "pods", nil, "patch", "delete")
	allow("", "pods/eviction", nil, "create")
	allow("policy", "poddisruptionbudgets", nil, "list")
	allow("", "secrets", journal, "get", "create", "patch", "delete")
	// A HelmRelease's Role is written once, whatever its values become.
	if p.HasClaims() || engine == Helm {
		allow("", "persistentvolumeclaims", nil, "patch")
	}
	if secrets := p.secretNames(); len(secrets) > 0 {
		allow("", "secrets", secrets, "get")
	}
	return rules
}

func (p *Plan) secretNames() []string {
	var names []string
	for _, key := range p.Spec.SecretKeys() {
		names = append(names, key.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
