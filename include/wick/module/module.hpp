// Everything that writing a module takes.
#pragma once

#include <wick/module/hana.hpp>
#include <wick/module/initialize.hpp>
#include <wick/module/macros.hpp>
#include <wick/module/reflection.hpp>
#include <wick/module/random.hpp>
#include <wick/module/utilities.hpp>
#include <wick/tensor/operators.hpp>
