package hook

import (
	"context"
	"errors"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// persist repeats requests through a restart of the API server.
func persist(ctx context.Context, requests func(context.Context) error) error {
	const patience = time.Minute
	for start := time.Now(); ; sleep(ctx, 500*time.Millisecond) {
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
