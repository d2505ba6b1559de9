//! Calls to any function of a plugin, written as text, for its author's example cases.

use towpath_registry::Package;
use wasmtime::component::wasm_wave::untyped::UntypedFuncCall;
use wasmtime::component::{Func, Val};

use crate::contract::errors::{Error, ErrorKind};
use crate::{Instance, PluginError, Runtime};

/// One instance of a plugin, with every function that it exports by name.
pub type Probe = Instance<Vec<(String, Func)>>;

impl Runtime {
    /// A fresh instance, under the same limits and permissions as any other.
    pub fn probe(&self, package: &Package) -> Result<Probe, PluginError> {
        Instance::new(self, package, |linked, store, instance| {
            let (engine, mut functions) = (linked.engine(), Vec::new());
            for (interface, item) in linked.component().component_type().exports(engine) {
                let wasmtime::component::types::ComponentItem::ComponentInstance(shape) = item.ty
                else {
                    continue;
                };
                let within = instance.get_export_index(&mut *store, None, interface);
                for (name, _) in shape.exports(engine) {
                    let index = instance.get_export_index(&mut *store, within.as_ref(), name);
                    let function = index.and_then(|index| instance.get_func(&mut *store, index));
                    functions.extend(function.map(|function| (name.to_owned(), function)));
                }
            }
            Ok(functions)
        })
    }
}

impl Probe {
    /// Makes a call such as `read(stdout, "hello")`, and returns its result in the same notation, WAVE.
    pub fn call_text(&mut self, text: &str) -> Result<String, PluginError> {
        self.try_call(|functions, store| {
            let invalid = |why: String| {
                Error::new(ErrorKind::Invalid, format!("cannot call `{text}`: {why}"))
            };
            let call = match UntypedFuncCall::parse(text) {
                Ok(call) => call,
                Err(error) => return Ok(Err(invalid(error.to_string()))),
            };
            let Some((_, function)) = functions.iter().find(|(name, _)| name == call.name()) else {
                let names: Vec<&str> = functions.iter().map(|(name, _)| name.as_str()).collect();
                return Ok(Err(invalid(format!("its functions are {}", names.join(", ")))));
            };
            let shape = function.ty(&*store);
            let types: Vec<_> = shape.params().map(|(_, kind)| kind).collect();
            let arguments: Vec<Val> = match call.to_wasm_params(&types) {
                Ok(arguments) => arguments,
                Err(error) => return Ok(Err(invalid(error.to_string()))),
            };
            let mut results = vec![Val::Bool(false); shape.results().len()];
            function.call(store, &arguments, &mut results)?;
            Ok(Ok(results.iter().map(Val::to_wave).collect::<wasmtime::Result<String>>()?))
        })
    }
}
