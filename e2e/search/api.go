package search

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const ignoreDisks = `{"persistent":{"cluster.routing.allocation.disk.threshold_enabled":"false"}}`

// API is a plain client that shares no code with the drivers.
type API struct {
	// Host is a name or an address, with the port.
	Host string
}

// Each request looks the host up again, so that it follows a Service's pods.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// StatusError is a reply whose status is not 2xx.
type StatusError struct {
	Status int
	Body   string
}

func (e *StatusError) Error() string { return fmt.Sprintf("%d: %.400s", e.Status, e.Body) }

// Call sends a request, and reads the JSON reply into reply unless that is nil.
func (a API) Call(ctx context.Context, method, path, body string, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+a.Host+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode/100 != 2:
		return fmt.Errorf("%s %s: %w", method, path, &StatusError{response.StatusCode, string(text)})
	case reply == nil:
		return nil
	}
	return json.Unmarshal(text, reply)
}

// Equal makes a condition for lab.Env.Await.
func Equal[T comparable](want, got T) error {
	if want != got {
		return fmt.Errorf("want %v, got %v", want, got)
	}
	return nil
}
