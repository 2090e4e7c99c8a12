package hook

import (
	"context"
	"errors"
	"math"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// retry repeats requests through a restart of the API server.
func retry(ctx context.Context, requests func(context.Context) error) error {
	const patience = time.Minute
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: math.MaxInt, Cap: 2 * time.Second}
	for start := time.Now(); ; sleep(ctx, backoff.Step()) {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err := requests(attempt)
		cancel()
		// A server that has just started, or a Role just applied, refuses for a moment.
		refusedForNow := (apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)) && time.Since(start) < 10*time.Second
		if !passing(err) && !refusedForNow || ctx.Err() != nil || time.Since(start) > patience {
			return err
		}
	}
}

// passing reports whether a request may succeed if it is repeated.
func passing(err error) bool {
	var network *url.Error
	return errors.As(err, &network) || errors.Is(err, context.DeadlineExceeded) ||
		apierrors.IsConflict(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// rejected reports whether the API server, a policy or a webhook objected to a request.
func rejected(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}
