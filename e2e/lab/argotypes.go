package lab

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These types restate the parts of an Application that the lab uses. Argo CD's own need an older
// Kubernetes than Rackwave's.

type argoApplication struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              argoSpec       `json:"spec"`
	Operation         *argoOperation `json:"operation,omitempty"`
	Status            ArgoStatus     `json:"status,omitzero"`
}

func (a *argoApplication) busy() bool {
	phase := a.Status.OperationState.Phase
	return a.Operation != nil || phase == "Running" || phase == "Terminating"
}

type argoSpec struct {
	Project     string     `json:"project"`
	Source      argoSource `json:"source"`
	Destination struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"destination"`
	SyncPolicy struct {
		Automated   *argoAutomated `json:"automated,omitempty"`
		SyncOptions []string       `json:"syncOptions,omitempty"`
		Retry       struct {
			Limit   int `json:"limit,omitempty"`
			Backoff struct {
				Duration string `json:"duration"`
				Factor   int    `json:"factor"`
			} `json:"backoff"`
		} `json:"retry"`
	} `json:"syncPolicy"`
}

type argoSource struct {
	RepoURL        string      `json:"repoURL"`
	Path           string      `json:"path"`
	TargetRevision string      `json:"targetRevision"`
	Plugin         *argoPlugin `json:"plugin,omitempty"`
}

type argoPlugin struct {
	Name       string          `json:"name"`
	Parameters []ArgoParameter `json:"parameters,omitempty"`
}

// ArgoParameter is a parameter of the plugin.
type ArgoParameter struct {
	Name   string            `json:"name"`
	String string            `json:"string,omitempty"`
	Array  []string          `json:"array,omitempty"`
	Map    map[string]string `json:"map,omitempty"`
}

type argoAutomated struct {
	Prune    bool `json:"prune,omitempty"`
	SelfHeal bool `json:"selfHeal,omitempty"`
}

type argoOperation struct {
	Sync argoSync `json:"sync"`
}

type argoSync struct {
	Revision    string         `json:"revision"`
	Prune       bool           `json:"prune"`
	SyncOptions []string       `json:"syncOptions,omitempty"`
	Resources   []ArgoResource `json:"resources,omitempty"`
}

// ArgoResource names a resource of an Application.
type ArgoResource struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

// ArgoStatus is an Application's status.
type ArgoStatus struct {
	Sync struct {
		Status   string `json:"status"`
		Revision string `json:"revision"`
	} `json:"sync"`
	Health    ArgoHealth `json:"health"`
	Resources []struct {
		ArgoResource `json:",inline"`
		Status       string     `json:"status"`
		Health       ArgoHealth `json:"health"`
	} `json:"resources"`
	Conditions []struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"conditions"`
	OperationState struct {
		Operation  argoOperation `json:"operation"`
		Phase      string        `json:"phase"`
		Message    string        `json:"message"`
		RetryCount int           `json:"retryCount"`
		StartedAt  metav1.Time   `json:"startedAt"`
		SyncResult struct {
			Revision  string `json:"revision"`
			Resources []struct {
				ArgoResource `json:",inline"`
				HookType     string `json:"hookType"`
				HookPhase    string `json:"hookPhase"`
				Message      string `json:"message"`
			} `json:"resources"`
		} `json:"syncResult"`
	} `json:"operationState"`
}

// ArgoHealth is the health of an Application or of one of its resources.
type ArgoHealth struct {
	Status  string `json:"status"`
	Message string `json:"message"`
}

// HealthOf returns the health of one resource.
func (s ArgoStatus) HealthOf(kind, name string) ArgoHealth {
	for _, r := range s.Resources {
		if r.Kind == kind && r.Name == name {
			return r.Health
		}
	}
	return ArgoHealth{}
}

// Errors returns whatever keeps Argo CD from comparing the Application with the cluster.
func (s ArgoStatus) Errors() (messages string) {
	for _, c := range s.Conditions {
		if c.Type == "ComparisonError" || c.Type == "InvalidSpecError" {
			messages += c.Message + "\n"
		}
	}
	return messages
}

func (s ArgoStatus) outcome() Outcome {
	state := s.OperationState
	lines := []string{state.Message}
	for _, r := range state.SyncResult.Resources {
		if r.HookPhase != "Succeeded" {
			lines = append(lines, fmt.Sprintf("%s/%s: %s: %s", r.Kind, r.Name, r.HookPhase, r.Message))
		}
	}
	// A failed hook can end the sync before Argo CD has copied its rack's message into the result.
	for _, r := range s.Resources {
		if r.Health.Message != "" && r.Kind != "Job" {
			lines = append(lines, fmt.Sprintf("%s/%s: %s: %s", r.Kind, r.Name, r.Health.Status, r.Health.Message))
		}
	}
	return Outcome{Revision: state.SyncResult.Revision, Succeeded: state.Phase == "Succeeded", Message: strings.Join(lines, "\n")}
}

func (s ArgoStatus) String() string {
	return fmt.Sprintf("Application: %s at %.7s, %s; the sync of %.7s is %s: %s\n%s", s.Sync.Status, s.Sync.Revision, s.Health.Status,
		s.OperationState.SyncResult.Revision, s.OperationState.Phase, s.outcome().Message, s.Errors())
}
