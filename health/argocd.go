package health

import (
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var scripts = sync.OnceValue(func() []*lua.FunctionProto {
	return compileAll(func(c Check) (*lua.FunctionProto, error) {
		chunk, err := parse.Parse(strings.NewReader(c.Lua), c.Kind)
		if err != nil {
			return nil, err
		}
		return lua.Compile(chunk, c.Kind)
	})
})

// ArgoCD runs the object's Lua check, in the VM that Argo CD uses. It reports
// false for a kind that has no check.
func ArgoCD(object *unstructured.Unstructured) (Verdict, bool) {
	check := checkFor(object)
	if check < 0 {
		return Verdict{}, false
	}
	if object.GetDeletionTimestamp() != nil {
		return Verdict{Progressing, "Pending deletion"}, true
	}

	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenPackage(vm)
	lua.OpenBase(vm)
	// As in Argo CD's sandbox, a script gets os only by requiring it.
	lua.OpenOs(vm)
	vm.SetGlobal(lua.OsLibName, lua.LNil)
	vm.SetGlobal("obj", toLua(vm, object.Object))
	if err := vm.CallByParam(lua.P{Fn: vm.NewFunctionFromProto(scripts()[check]), NRet: 1, Protect: true}); err != nil {
		return Verdict{Unknown, err.Error()}, true
	}
	result := vm.Get(-1)
	return Verdict{Status(vm.GetField(result, "status").String()), vm.GetField(result, "message").String()}, true
}

func toLua(vm *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case bool:
		return lua.LBool(value)
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case []any:
		table := vm.CreateTable(len(value), 0)
		for _, item := range value {
			table.Append(toLua(vm, item))
		}
		return table
	case map[string]any:
		table := vm.CreateTable(0, len(value))
		for key, item := range value {
			table.RawSetString(key, toLua(vm, item))
		}
		return table
	}
	return lua.LNil
}
