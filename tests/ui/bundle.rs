use device_elt::{Bundle, DeviceArray, Result, device};

#[derive(Bundle)]
struct Unnamed<'a>(&'a [f32]);

#[derive(Bundle)]
enum Either {
    Left,
}

#[derive(Bundle)]
#[device_elt(name = "Other")]
struct Renamed {
    scale: f32,
}

#[derive(Bundle)]
struct Skipping {
    #[device_elt(skip)]
    scale: f32,
}

#[derive(Bundle)]
struct Writing<'a> {
    weights: &'a mut [f32],
}

#[derive(Bundle)]
struct Scene<'a> {
    weights: &'a [f32],
}

fn wrong_array(array: &DeviceArray<usize>, weights: DeviceArray<f64>) -> Result<f32> {
    let scene = SceneOnDevice { weights };
    array.iter().map(device!(|index| Scene::first(&scene) * *index as f32)).sum()
}

#[device_elt::device_fn]
impl Scene<'_> {
    fn first(&self) -> f32 {
        self.weights[0]
    }
}

fn main() {}
