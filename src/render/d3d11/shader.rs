//! WGSL to shader model 5.0: naga writes HLSL, and the compiler that comes with Windows makes bytecode of it.

use std::ffi::CString;
use std::pin::Pin;

use anyhow::{Context, Result, anyhow, bail, ensure};
use naga::ShaderStage;
use naga::back::hlsl;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use wgpu::custom::*;
use windows::Win32::Graphics::Direct3D::Fxc::{D3DCOMPILE_ENABLE_STRICTNESS, D3DCompile};
use windows::Win32::Graphics::Direct3D::ID3DBlob;
use windows::core::{PCSTR, s};

use super::bindings::{GROUPS, OFFSETS_REGISTER, PipelineLayout, register};
use super::driver::Driver;
use super::ours;

#[derive(Debug)]
pub struct Shader(Option<(naga::Module, ModuleInfo)>);

impl ShaderModuleInterface for Shader {
    refuse! {
        fn get_compilation_info(&self) -> Pin<Box<dyn ShaderCompilationInfoFuture>>;
    }
}

impl Shader {
    pub fn new(driver: &Driver, source: &wgpu::ShaderSource) -> Self {
        Self(driver.attempt(|| {
            let wgpu::ShaderSource::Wgsl(source) = source else { bail!("only WGSL is supported") };
            let module = naga::front::wgsl::parse_str(source).map_err(|error| anyhow!(error.emit_to_string(source)))?;
            let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module)?;
            Ok((module, info))
        }))
    }
}

/// One entry point.
pub struct Stage<'a> {
    module: &'a naga::Module,
    info: &'a ModuleInfo,
    entry: &'a naga::EntryPoint,
}

impl<'a> Stage<'a> {
    pub fn find(
        shader: &'a wgpu::ShaderModule,
        stage: ShaderStage,
        name: Option<&str>,
        options: &wgpu::PipelineCompilationOptions,
    ) -> Result<Self> {
        ensure!(options.constants.is_empty(), "overridden constants are not supported");
        let (module, info) = ours(shader.as_custom::<Shader>()).0.as_ref().context("the shader could not be read")?;
        let entry =
            module.entry_points.iter().find(|entry| entry.stage == stage && name.is_none_or(|name| entry.name == name));
        Ok(Self {
            module,
            info,
            entry: entry.with_context(|| format!("the shader has no {stage:?} function {name:?}"))?,
        })
    }

    /// Direct3D links stages by position, so a vertex stage must leave out what its `fragment` stage does not read.
    pub fn compile(&self, layout: &PipelineLayout, fragment: Option<&Stage>) -> Result<Vec<u8>> {
        let options = hlsl::Options {
            shader_model: hlsl::ShaderModel::V5_0,
            binding_map: layout.0.clone(),
            fake_missing_bindings: false,
            special_constants_binding: Some(register(OFFSETS_REGISTER)),
            // naga needs these, although `for_model_5_0` takes them out again.
            sampler_buffer_binding_map: (0..GROUPS)
                .map(|group| (hlsl::SamplerIndexBufferKey { group }, register(0)))
                .collect(),
            ..Default::default()
        };
        let only = hlsl::PipelineOptions { entry_point: Some((self.entry.stage, self.entry.name.clone())) };
        let fragment = fragment.and_then(|stage| hlsl::FragmentEntryPoint::new(stage.module, &stage.entry.name));
        let mut text = String::new();
        let mut written =
            hlsl::Writer::new(&mut text, &options, &only).write(self.module, self.info, fragment.as_ref())?;
        let name = CString::new(written.entry_point_names.pop().context("naga wrote no entry point")??)?;
        let text = text.lines().map(for_model_5_0).collect::<Vec<_>>().join("\n");
        let profile = if self.entry.stage == ShaderStage::Vertex { s!("vs_5_0") } else { s!("ps_5_0") };
        let mut code = None;
        let mut complaints = None;
        // SAFETY: the text, the name and both results are locals that outlive the call.
        let compiled = unsafe {
            let name = PCSTR(name.as_ptr().cast());
            let flags = D3DCOMPILE_ENABLE_STRICTNESS;
            D3DCompile(
                text.as_ptr().cast(),
                text.len(),
                None,
                None,
                None,
                name,
                profile,
                flags,
                0,
                &mut code,
                Some(&mut complaints),
            )
        };
        compiled.with_context(|| {
            format!("{} does not compile: {}", self.entry.name, String::from_utf8_lossy(&bytes(complaints)))
        })?;
        Ok(bytes(code))
    }
}

fn bytes(blob: Option<ID3DBlob>) -> Vec<u8> {
    // SAFETY: the blob owns that many bytes for as long as it lives.
    let copy = |blob: ID3DBlob| unsafe {
        std::slice::from_raw_parts(blob.GetBufferPointer().cast::<u8>(), blob.GetBufferSize()).to_vec()
    };
    blob.map(copy).unwrap_or_default()
}

/// Whatever the model, naga reaches samplers through Direct3D 12's heap and declares its constants in 5.1's way.
fn for_model_5_0(line: &str) -> String {
    let sampler = line.strip_prefix("static const ").filter(|rest| rest.starts_with("Sampler"));
    match sampler.and_then(|rest| rest.split_once(" = ")) {
        Some((declaration, lookup)) => {
            let slot: String =
                lookup.rsplit('[').take(1).flat_map(str::chars).take_while(char::is_ascii_digit).collect();
            format!("{declaration} : register(s{slot});")
        }
        None if line.contains("SamplerHeap[") || line.contains("SamplerIndexArray") => String::new(),
        None if line.starts_with("ConstantBuffer<NagaConstants>") => {
            format!("cbuffer Offsets : register(b{OFFSETS_REGISTER}) {{ NagaConstants _NagaConstants; }}")
        }
        None => line.into(),
    }
}
